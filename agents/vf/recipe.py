"""Everything that decides what a training run makes. Weights carry the recipe that made them."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, ValidationError, model_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from gazeforage.agents.vf.human_limits import HumanLimits
from gazeforage.agents.vf.observation import IOR_DECAY, MAX_TARGETS, PUBLISHED_SLOTS, slots_for
from gazeforage.agents.vision.retina import Optics
from gazeforage.protocols.schema.settings import Settings
from gazeforage.protocols.tasks.foraging.settings import ForagingSettings
from gazeforage.stimuli.errors import GazeforageError, closest

FOLDER = Path(__file__).parent / "recipes"
_AGENTS = {"compact": "vf", "published": "vf-paper", "modulated": "ivsn-nn", "q": "dqn"}


class Shape(Settings):
    kind: Literal["compact", "published", "modulated", "q"]
    """Of the agents `vf`, `vf-paper`, `ivsn-nn` and `dqn`."""
    blocks: int = Field(1, ge=1, le=48)
    width: int = Field(ge=8, le=1024, multiple_of=8)
    heads: PositiveInt = 1
    mixer: Literal["transformer", "cnn"] = "transformer"
    """What the blocks of the published network are."""
    value_encoder: bool = True
    """False gives the published network the raw values."""

    @model_validator(mode="after")
    def _divisible(self) -> Self:
        if self.width % self.heads:
            raise ValueError("width must be a multiple of heads")
        if self.kind != "published" and (self.mixer == "cnn" or not self.value_encoder):
            raise ValueError("mixer and value_encoder are for the published network")
        return self


class TrainingStage(Settings):
    """One run of learning. An iteration plays `horizon` steps in each of `trials` parallel trials."""

    steps: PositiveInt
    plateau_steps: PositiveInt | None = None
    """Stop early when this many steps score no more than as many before them. Every layout is a new one."""
    beta: float = Field(1.0, ge=0, le=100)
    fovea_px: float = Field(256.0, ge=0)
    always_click: bool = False
    """The published first stage: no click token, and visited cells masked for good."""
    trials: int = Field(ge=1, le=65536)
    horizon: int = Field(ge=1, le=1024)
    minibatch: int = Field(ge=2)
    updates: PositiveInt
    """Gradient steps in each iteration."""
    learning_rate: PositiveFloat
    anneal: bool = False
    """Lower the learning rate in a straight line to 0."""
    clip: PositiveFloat = 0.2
    discount: float = Field(0.99, ge=0, le=1)
    gae_lambda: float = Field(0.95, ge=0, le=1)
    fixation_entropy: float = Field(0.0, ge=0)
    """With `habits`, this is entropy relative to their preference for short saccades."""
    click_entropy: float = Field(0.0, ge=0)
    max_kl: PositiveFloat | None = None
    """Leave out the policy loss when the mean fall in log probability is greater."""
    max_gradient_norm: PositiveFloat | None = None
    bf16: bool = False
    """Compute in bf16 on a CPU too. It pays for a wide network, on a CPU with instructions for it."""

    @property
    def optics(self) -> Optics:
        return Optics(self.beta, self.fovea_px)

    @property
    def ior_decay(self) -> float:
        return 1.0 if self.always_click else IOR_DECAY

    @model_validator(mode="after")
    def _enough_steps(self) -> Self:
        if self.minibatch > self.trials * self.horizon:
            raise ValueError("minibatch must be at most trials × horizon")
        return self


class Recipe(Settings):
    version: Literal[1]
    seed: int = Field(0, ge=0, lt=2**31)
    network: Shape
    method: Literal["ppo", "teacher", "dqn", "clone"] = "ppo"
    """`teacher` imitates the shipped `vf` as it plays. `clone` imitates the sessions given as `--clone`."""
    backbone: str = "resnet18.a1_in1k"
    backbone_weights: str = "pretrained"
    foraging: ForagingSettings = ForagingSettings()
    """The rules, as in a protocol."""
    conditions: tuple[str, ...] = Field(min_length=1)
    """Each trial draws one."""
    varied_share: float = Field(0.0, ge=0, le=1)
    """The share of arrays that have, in their place, 1 to 8 targets of any value and prevalence."""
    shape_share: float = Field(0.0, ge=0, le=1)
    """The share of arrays that hold coloured shapes, and not pictures."""
    fixed_pictures: bool = False
    """One set of targets and distractors for all trials, in place of fresh ones."""
    augment: bool = False
    """Permute the (map, value) pairs at every step."""
    relative_reward: bool = False
    """Divide points by the trial's highest value."""
    blank_reward: float = Field(-0.01, le=0)
    habits: HumanLimits | None = None
    """Train with these human limits in place. A click on anything unwanted then gives `blank_reward`."""
    stages: tuple[TrainingStage, ...] = Field(min_length=1)

    @property
    def agent(self) -> str:
        """The agent that plays with the weights."""
        return "vf-fitted" if self.habits else _AGENTS[self.network.kind]

    @property
    def slots(self) -> int:
        """The places for targets in its arrays."""
        most = max(self.foraging.conditions[name].in_numbers().n_targets for name in self.conditions)
        return slots_for(MAX_TARGETS if self.varied_share else most)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        published = self.network.kind == "published"
        if unknown := [name for name in self.conditions if name not in self.foraging.conditions]:
            raise ValueError(f"there is no condition {unknown[0]}")
        rules = self.foraging
        if rules.max_clicks is None or rules.time_limit_s is None or not rules.fills_cells:
            raise ValueError(
                "training needs max_clicks, time_limit_s, and items that fill the cells of a grid"
            )
        cells = self.foraging.rows * self.foraging.columns
        if any(max(self.foraging.conditions[name].items) > cells for name in self.conditions):
            raise ValueError(f"a condition has more items than the array's {cells} cells")
        if published and (self.foraging.rows, self.foraging.columns) != (16, 16):
            raise ValueError("the published network needs an array of 16 × 16")
        if self.habits and (self.network.kind, self.method) != ("compact", "ppo"):
            raise ValueError("habits need the compact network, and ppo")
        if (self.method == "dqn") != (self.network.kind == "q"):
            raise ValueError("the method dqn and the network q go together")
        if self.method == "ppo" and self.network.kind == "modulated":
            raise ValueError("the modulated network has no critic, so its method is clone or teacher")
        most = PUBLISHED_SLOTS if published else MAX_TARGETS
        counts = [self.foraging.conditions[name].in_numbers().n_targets for name in self.conditions]
        if max(*counts, self.slots) > most:
            raise ValueError(f"this network can hold {most} targets")
        if any(stage.always_click for stage in self.stages[published:]):
            raise ValueError("always_click is for the first stage of the published network")
        return self


def built_in_recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(FOLDER.glob("*.yaml"))}


def load_recipe(name: str | Path) -> Recipe:
    """Return a built-in recipe, or one from a YAML file.

    A recipe may be `based_on` a built-in one, and give only what differs. `every_stage` is then laid over
    each of the stages.
    """
    try:
        return Recipe.model_validate(_read(name))
    except ValidationError as error:
        faults = [f"{name}: {'.'.join(map(str, f['loc'])) or 'recipe'}: {f['msg']}." for f in error.errors()]
        raise GazeforageError(*faults) from None


def _read(name: str | Path) -> Any:
    built_in = built_in_recipes()
    path = built_in.get(str(name), Path(name))
    try:
        written = YAML(typ="safe").load(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise GazeforageError(
            f"The recipe {name} cannot be read ({error.strerror}).{closest(str(name), built_in)} "
            f"Give a YAML file, or one of {', '.join(built_in)}."
        ) from None
    except (YAMLError, UnicodeDecodeError) as error:
        raise GazeforageError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(written, dict) or "based_on" not in written:
        return written
    base_name = str(written.pop("based_on"))
    if base_name not in built_in:
        raise GazeforageError(f"{path}: based_on must be a built-in recipe.{closest(base_name, built_in)}")
    base = _read(base_name)
    every_stage = written.pop("every_stage", {})
    if not isinstance(every_stage, dict):
        raise GazeforageError(f"{path}: every_stage must hold settings of a stage, such as {{beta: 0}}.")
    base["stages"] = [stage | every_stage for stage in base["stages"]]
    for key, value in written.items():
        both_are_sections = isinstance(value, dict) and isinstance(base.get(key), dict)
        base[key] = base[key] | value if both_are_sections else value
    return base
