"""`pacegate doctor --probe`: plays pull requests on a scratch repository, and compares GitHub with our assumptions."""
