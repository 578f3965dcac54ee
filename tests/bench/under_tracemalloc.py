"""under_tracemalloc.py FILE SCRIPT ARG...: runs the script, and writes the line that holds most to FILE."""
import linecache
import runpy
import sys
import tracemalloc

result, sys.argv = sys.argv[1], sys.argv[2:]
tracemalloc.start()
still_held = runpy.run_path(sys.argv[0])
frame = tracemalloc.take_snapshot().statistics("lineno")[0].traceback[0]
with open(result, "w") as file:
    file.write(linecache.getline(frame.filename, frame.lineno))
