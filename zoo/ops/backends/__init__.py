"""One module or subpackage per backend, each with a `BACKEND`. `plain` defines the ops; the others override."""
