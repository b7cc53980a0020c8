"""The built-in OpenCL kernels. Importing a module here declares its kernels and touches no device."""
