"""Run the lint rules and the conversion checks over files. Nothing here imports libcst or torch."""
