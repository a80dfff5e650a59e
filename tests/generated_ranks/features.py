"""The table of features, and the program that a seed draws from it."""

import random
from collections.abc import Callable
from dataclasses import dataclass

from . import between, gradients, losses, models, outline, steps
from .draft import Draft


@dataclass(frozen=True)
class Feature:
    add: Callable[[Draft], None] | None = None  # without one, other code asks whether the draft has the feature
    weight: float = 1.0
    not_with: tuple[str, ...] = ()  # earlier features
    handles_gradients: bool = False
    drifts: bool = False  # the ranks' weights may come to differ, so a split program goes without it


_WRITES = ("write_before_read", "write_after_read")

# In the order in which their code is written.
FEATURES = {
    "split_in_source": Feature(weight=2.5),
    "main_function": Feature(weight=2),
    "summed_gradients": Feature(weight=2),
    "ranks_drift": Feature(weight=1.5, drifts=True),
    # The network
    "sequential_blocks": Feature(weight=2),
    "nested_blocks": Feature(),
    "dropped_blocks": Feature(not_with=("sequential_blocks",)),
    "uneven_weights": Feature(weight=3),
    "lazy_inline": Feature(models.lazy_inline, weight=2),
    "tied_weights": Feature(models.tied_weights),
    "scalar_weight": Feature(models.scalar_weight),
    "batch_norm": Feature(models.batch_norm),
    "unused_weight": Feature(models.unused_weight),
    "branch_in_block": Feature(models.branch_in_block, weight=1.5),
    "experts_in_block": Feature(models.experts_in_block),
    "experts": Feature(models.experts),
    "skipped_blocks": Feature(models.skipped_blocks),
    "block_called_twice": Feature(models.block_called_twice),
    "write_before_read": Feature(models.write_before_read, not_with=("dropped_blocks",)),
    "write_after_read": Feature(models.write_after_read, not_with=("dropped_blocks",)),
    "recompute": Feature(models.recompute),
    # The loss. What one call of the network leaves behind is used before the next call.
    "kept_on_cell": Feature(losses.kept_on_cell, not_with=("dropped_blocks",)),
    "appended_to_list": Feature(losses.appended_to_list),
    "forward_hook": Feature(losses.forward_hook),
    "forward_pre_hook": Feature(losses.forward_pre_hook),
    "activation_hook": Feature(losses.activation_hook),
    "weight_hook": Feature(losses.weight_hook),
    "penalty_by_list": Feature(losses.penalty_by_list),
    "penalty_by_attribute": Feature(losses.penalty_by_attribute),
    "penalty_before_call": Feature(losses.penalty_before_call),
    "penalty_in_network": Feature(losses.penalty_in_network),
    "layer_by_itself": Feature(losses.layer_by_itself),
    "block_by_itself": Feature(losses.block_by_itself),
    "network_called_twice": Feature(losses.network_called_twice),
    "gradient_penalty": Feature(losses.gradient_penalty, weight=1.5, not_with=("recompute", *_WRITES)),
    # The kinds of step
    "straight_to_reducer": Feature(weight=2),
    "step_cell": Feature(weight=2),
    "step_cell_subclass": Feature(),
    "loss_scale_cell": Feature(),
    "loss_scale_subclass": Feature(not_with=("loss_scale_cell",)),
    # Gradients in the program's hands
    "two_batches": Feature(gradients.two_batches, handles_gradients=True),
    "write_own": Feature(gradients.write_own, handles_gradients=True),
    "clip_value_before": Feature(gradients.clip_value_before, handles_gradients=True),
    "clip_norm_before": Feature(gradients.clip_norm_before, handles_gradients=True),
    "read_own": Feature(gradients.read_own, handles_gradients=True),
    "skipped_update": Feature(handles_gradients=True),
    "accumulated_own": Feature(gradients.accumulated_own, handles_gradients=True),
    "local_steps": Feature(handles_gradients=True, drifts=True),
    "assign_reduced": Feature(gradients.assign_reduced, handles_gradients=True),
    "reduced_in_place": Feature(gradients.reduced_in_place, handles_gradients=True),
    "read_reduced": Feature(gradients.read_reduced, weight=1.5, handles_gradients=True),
    "accumulated_reduced": Feature(gradients.accumulated_reduced, handles_gradients=True),
    "reduced_with_weights": Feature(gradients.reduced_with_weights, handles_gradients=True),
    "reduced_through_numpy": Feature(gradients.reduced_through_numpy, handles_gradients=True),
    "clip_value_after": Feature(gradients.clip_value_after, handles_gradients=True),
    "clip_norm_after": Feature(gradients.clip_norm_after, handles_gradients=True),
    # Between the steps
    "freezing": Feature(between.freezing, not_with=("activation_hook",)),
    "copied_network": Feature(between.copied_network),
    "copied_block": Feature(between.copied_block),
    "moving_average": Feature(between.moving_average),
    "set_data": Feature(between.set_data),
    "pruning": Feature(between.pruning),
    "read_weights": Feature(between.read_weights),
    "evaluation": Feature(between.evaluation),
    "part_evaluated": Feature(between.part_evaluated),
}


@dataclass(frozen=True)
class Program:
    features: tuple[str, ...]
    two_ranks: str
    one_process: str
    environment: dict[str, str]


def drawn_features(seed):
    stream = random.Random(f"{seed} features")
    share = stream.choice([0.08, 0.15, 0.25])
    # Otherwise nearly every program would handle gradients, and none would only reduce them in the backward pass.
    may_handle = stream.random() < 0.65
    chosen = []
    for name, feature in FEATURES.items():
        is_allowed = set(chosen).isdisjoint(feature.not_with) and (may_handle or not feature.handles_gradients)
        if stream.random() < share * feature.weight and is_allowed:
            chosen.append(name)
    return chosen


def generate(seed, features, is_split):
    chosen = {name: each for name, each in FEATURES.items() if name in features and not (is_split and each.drifts)}
    draft = Draft(seed, chosen)
    for part in (models.repeated_blocks, steps.optimizer):
        draft.draw_for(part.__name__)
        part(draft)
    draft.draw_for("schedule")
    steps.schedule(draft, any(feature.handles_gradients for feature in chosen.values()))
    for name, feature in chosen.items():
        if feature.add:
            draft.draw_for(name)
            feature.add(draft)
    in_source = is_split and draft.has("split_in_source")
    environment = {"MSTORCH_SHARD_WEIGHTS": "1"} if is_split and not in_source else {}
    return Program(tuple(chosen), outline.on_two_ranks(draft, in_source), outline.in_one_process(draft), environment)


def mutated(source):
    """With a small error in one rank's gradients, and none in its loss."""
    line = "loss = ops.square(prediction - y).mean()"
    assert source.count(line) == 1
    return source.replace(line, f"{line} + 1e-3 * rank * (prediction - ops.stop_gradient(prediction)).sum()")
