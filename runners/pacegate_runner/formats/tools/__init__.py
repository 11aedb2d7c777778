"""One module for each tool whose results Pacegate reads. Each is listed in `formats.registry`."""
