"""Studies: the study file, the results folder, and running what is still to do."""
