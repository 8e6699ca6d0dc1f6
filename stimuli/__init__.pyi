from .errors import GazeforageError as GazeforageError
