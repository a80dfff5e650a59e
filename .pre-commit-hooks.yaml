# Files are linted together, in one process, since they often import one another.
- id: mstorch-lint
  name: mstorch lint
  description: Report faults in MindSpore source, and what would not convert to PyTorch.
  entry: mstorch lint
  language: python
  types_or: [python, jupyter]
  require_serial: true
- id: mstorch-fix
  name: mstorch fix
  description: Apply the fixes that never change what working code does, and report the rest.
  entry: mstorch lint --fix
  language: python
  types_or: [python, jupyter]
  require_serial: true
