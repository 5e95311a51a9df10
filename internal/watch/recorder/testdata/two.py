"""Runs its second and third arguments in two processes, after its first. meet() orders them."""
import fcntl, mmap, os, socket, sys, time

def put(name, text="data", mode="w"):
    with open(name, mode) as f:
        f.write(text)

def get(name):
    with open(name) as f:
        return f.read()

def until(condition):
    while not condition():
        time.sleep(0.002)

def later():
    time.sleep(0.3)

def meet():
    os.write(pipes[me][1], b".")
    os.read(pipes[1 - me][0], 1)

pipes = [os.pipe(), os.pipe()]
exec(sys.argv[1])
for me in range(2):
    if os.fork() == 0:
        exec(sys.argv[2 + me])
        os._exit(0)
sys.exit(any([os.wait()[1], os.wait()[1]]))
