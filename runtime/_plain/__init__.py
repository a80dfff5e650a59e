"""Short forms of a few definitions, which `convert --standalone` copies for a project that needs no more.

They hold where nothing reads a parameter's name, takes a gradient function, recomputes, casts a cell or shards.
`transpiler/standalone/choices.py` says what each one stands for. The runtime itself never imports them.
"""
