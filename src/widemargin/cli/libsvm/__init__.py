"""Commands that take the flags of LIBSVM's programs, and print the lines that they print."""
