"""One module a tool whose results Pacegate reads. Each is listed in runners/pacegate_runner/formats/registry.py."""
