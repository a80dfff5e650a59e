"""`convert --standalone`: copy what a project needs of the runtime into it. The runtime is read, never imported."""
