"""One module a tool whose results Pacegate reads. Each is listed in runners/formats/table.py."""
