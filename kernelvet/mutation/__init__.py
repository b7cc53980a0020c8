"""Plants small faults in OpenCL source and counts how many the cases catch."""
