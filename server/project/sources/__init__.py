"""One module for each place where scripts are written. Each yields `Found`."""
