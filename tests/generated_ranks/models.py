"""Features of the network."""

_SIDE_BLOCK = """
class SideBlock(nn.Cell):
    <block_decorator>
    def __init__(self):
        super().__init__()
        self.inner = dense({0}, {0})

    def construct(self, x):
        return x + 0.5 * ops.tanh(self.inner(x))
"""
_WRITES = ("write_before_read", "write_after_read")
_SIDE_EFFECTS = (*_WRITES, "kept_on_cell", "appended_to_list", "forward_hook", "forward_pre_hook", "activation_hook")


def _side_block(d):
    """The name of a block that does nothing but compute, and so may be skipped or run again."""
    definition = _SIDE_BLOCK.format(d.width).strip("\n")
    if definition not in d.slots["classes"]:
        d.add("classes", definition)
    return "SideBlock"


def _skippable_block(d):
    return _side_block(d) if d.has(*_WRITES, "kept_on_cell") or d.pick(True, False) else "Block"


def repeated_blocks(d):
    count = d.pick(2, 3)
    d.blocks = [f"blocks[{index}]" for index in range(count)]
    if d.has("nested_blocks"):
        d.blocks = [f"blocks[{outer}].layers[{inner}]" for outer in range(2) for inner in range(2)]
        d.add(
            "classes",
            f"""
            class Stage(nn.Cell):
                def __init__(self):
                    super().__init__()
                    self.layers = nn.SequentialCell([Block(), Block()])
                    self.mix = dense({d.width}, {d.width})

                def construct(self, x):
                    return x + 0.5 * ops.tanh(self.mix(self.layers(x)))
            """,
        )
    members = "[Stage(), Stage()]" if d.has("nested_blocks") else f"[Block() for _ in range({count})]"
    d.add("net_init", f"self.blocks = nn.{'SequentialCell' if d.has('sequential_blocks') else 'CellList'}({members})")
    if d.has("sequential_blocks"):
        loop = "x = self.blocks(x)"
    elif d.has("dropped_blocks"):
        loop = d.pick(
            "for index, block in enumerate(self.blocks):\n    if (index + rank + now.step) % 3:\n        x = block(x)",
            f"for block in self.blocks:\n    x = block(x)\n    if {d.by_rank()}:\n        break",
            "for block in self.blocks[rank:]:\n    x = block(x)",
        )
    else:
        loop = d.pick(
            "for block in self.blocks:\n    x = block(x)",
            "for index in range(len(self.blocks)):\n    x = self.blocks[index](x)",
            "for index, block in enumerate(self.blocks):\n    x = block(x) + 0.1 * index",
        )
    d.add("net_body", loop)


def lazy_inline(d):
    d.add("block_decorator", "@ms.lazy_inline")


def recompute(d):
    if d.has(*_SIDE_EFFECTS):
        d.add("net_init", f"self.tower = nn.CellList([{_side_block(d)}() for _ in range(2)])")
        d.add("net_init", "for block in self.tower:\n    block.recompute()")
        d.add("net_body", "for block in self.tower:\n    x = block(x)")
    else:
        d.add("net_init", d.pick("for block in self.blocks:\n    block.recompute()", f"self.{d.block()}.recompute()"))


def tied_weights(d):
    first, second = d.random.sample(d.blocks, 2)
    with_parent = f"self.echo = dense({d.hidden}, {d.width})\nself.echo.weight = self.{first}.down.weight"
    tie = d.pick(
        f"self.{second}.up.weight = self.{first}.up.weight", f"self.{second}.up = self.{first}.up", with_parent
    )
    d.add("net_init", tie)
    if tie == with_parent:
        d.add("net_body", f"x = x + 0.3 * self.echo(ops.tanh(ops.concat([x, x], 1)[:, :{d.hidden}]))")


def block_called_twice(d):
    d.add("net_body", f"x = self.{d.block()}(x)", d.together())


def scalar_weight(d):
    init, body, value = d.pick(("block_init", "block_middle", "y"), ("net_init", "net_body", "x"))
    d.add(init, 'self.scale = ms.Parameter(Tensor(0.8, ms.float32), name="scale")')
    d.add(body, f"{value} = {value} * self.scale")


def batch_norm(d):
    init, body, value = d.pick(("block_init", "block_middle", "y"), ("net_init", "net_body", "x"))
    d.add(init, f"self.norm = nn.BatchNorm1d({d.width}, eps=0.3)")  # a small eps would magnify rounding
    d.add(body, f"{value} = self.norm({value})")


def unused_weight(d):
    d.add(d.pick("block_init", "net_init"), f"self.unused = dense({d.width}, 3)")


def branch_in_block(d):
    d.add("block_init", f"self.left, self.right = dense({d.width}, {d.width}), dense({d.width}, {d.width})")
    otherwise = d.pick("", "\nelse:\n    y = y + ops.tanh(self.right(x))")
    d.add("block_middle", f"if {d.pick(d.by_rank(), d.freely())}:\n    y = y * ops.tanh(self.left(x)){otherwise}")


def experts(d):
    index = d.pick("rank", "(rank + now.step) % 3", "rank * now.step % 3", "int(x[0, 0] > 0) + rank")
    d.add("net_init", f"self.experts = nn.CellList([{_skippable_block(d)}() for _ in range(3)])")
    d.add("net_body", d.pick(f"x = self.experts[{index}](x)", f"expert = self.experts[{index}]\nx = expert(x)"))


def experts_in_block(d):
    d.add("block_init", f"self.experts = nn.CellList([dense({d.width}, {d.width}) for _ in range(2)])")
    d.add("block_middle", "y = y + 0.5 * ops.tanh(self.experts[(rank + now.step) % 2](x))")


def skipped_blocks(d):
    container, call = d.pick(
        ("SequentialCell", "x = self.optional(x)"), ("CellList", "for block in self.optional:\n    x = block(x)")
    )
    d.add("net_init", f"self.optional = nn.{container}([{_skippable_block(d)}() for _ in range(2)])")
    d.add("net_body", call, d.by_rank())


def _write(d, name):
    return d.pick(
        f"ops.assign({name}, {name} * 0.9 + 0.05)",
        f"ops.assign_add({name}, ops.ones_like({name}) * 0.02)",
        f"ops.assign({name}, ops.clip_by_value({name}, -0.3, 0.3))",
    )


def write_before_read(d):
    slot, name = d.pick(
        ("block_start", "self.up.weight"), ("block_start", "self.down.bias"), ("net_body", "self.head.weight")
    )
    d.add(slot, _write(d, name), d.together())


def write_after_read(d):
    slot, name = d.pick(
        ("block_end", "self.down.weight"),
        ("block_end", "self.up.bias"),
        ("net_body", "self.stem.weight"),
        ("net_body", f"self.{d.block()}.up.bias"),
    )
    d.add(slot, _write(d, name), d.together())
