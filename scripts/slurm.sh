#!/usr/bin/env bash
# Runs zoo train as a SLURM job that saves before its time limit, is requeued, and continues:
#   sbatch --nodes=2 --ntasks-per-node=4 --gpus-per-node=4 --time=8:00:00 scripts/slurm.sh experiment=pointr_pcn
#SBATCH --job-name=zoo
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --requeue
#SBATCH --signal=TERM@300
#SBATCH --open-mode=append
set -u

srun zoo train "trainer.nodes=$SLURM_JOB_NUM_NODES" "trainer.devices=$SLURM_NTASKS_PER_NODE" "$@"
status=$?
# 130: it has stopped and saved. scancel ends this script too, so a cancelled job doesn't get here.
if [ "$status" -eq 130 ]; then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
