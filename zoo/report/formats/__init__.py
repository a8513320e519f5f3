"""One module for each format of `zoo compare`. Its `render` turns a `Report` into text."""
