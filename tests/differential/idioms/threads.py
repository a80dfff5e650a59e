"""Work that is handed to other threads."""

from ..draft import FLOATS, VECTOR


def results_through_a_queue(draft):
    result = draft.pick("x * 2", "x.max(axis=0)", "x.size", "x + y", "x.std()", "(x * y).asnumpy()")
    worker, box = draft.function("box, x, y", f"box.put({result})"), draft.name("box")
    x, y = draft.tensor(VECTOR, FLOATS), draft.tensor(None, FLOATS)
    draft.run(f"""
        {box} = queue.Queue()
        thread = threading.Thread(target={worker}, args=({box}, {x.name}, {y.name}))
        thread.start()
        thread.join()
    """)
    draft.note(f"{box}.get_nowait()")


def network_in_a_thread(draft):
    members = f'self.weight = Parameter({draft.constructor(VECTOR, "float32")}, name="weight")'
    net, x = draft.name("net"), draft.fresh(VECTOR, ["float32"])
    draft.run(f"{net} = {draft.cell('x', 'return x * self.weight', members)}()")
    work = draft.pick("{}", "ms.grad({})", "lambda x: np.array({}(x))", "lambda x: {}(x).asnumpy()").format(net)
    draft.run(f"with ThreadPoolExecutor(1) as pool:\n    {net}_results = list(pool.map({work}, [{x.name}] * 2))")
    draft.note(f"{net}_results")
