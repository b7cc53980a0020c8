"""One module for each operator or close family. Importing one compiles nothing."""
