from .base import Agent as Agent
from .base import AgentOptions as AgentOptions
from .base import ArrayView as ArrayView
from .base import Move as Move
from .base import Report as Report
from .base import SceneView as SceneView
from .registry import agent_names as agent_names
