"""The files of search: its scenes, their saliency maps, and the pictures of its arrays."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from gazeforage.protocols.planning.design import blocks_of, cells_of_task, groups_of
from gazeforage.protocols.schema.protocol import Protocol
from gazeforage.protocols.schema.settings import MAX_TRIALS, SettingError, path_named
from gazeforage.protocols.tasks.items.pictures import find_pictures_again, load_pictures
from gazeforage.protocols.tasks.search.arrays.loading import pictures_of_arrays
from gazeforage.protocols.tasks.search.checks import uses_spare_scenes
from gazeforage.protocols.tasks.search.scenes.table_columns import ignored_columns, with_columns_honoured
from gazeforage.protocols.tasks.search.scenes.uncued import scenes_to_make
from gazeforage.protocols.tasks.search.settings import SearchSettings, search_of
from gazeforage.stimuli.catalogue import Catalogue, Scene
from gazeforage.stimuli.errors import Faults, GazeforageError
from gazeforage.stimuli.gallery import Source, Stimuli, key_of, lost_source
from gazeforage.stimuli.items.pool import object_sources
from gazeforage.stimuli.scenes.clutter import LearnedSet, generate_scenes
from gazeforage.stimuli.scenes.finding import PictureSearch
from gazeforage.stimuli.scenes.loading import SceneSet, load_scenes, path_parts
from gazeforage.stimuli.scenes.masks import mask_sources
from gazeforage.stimuli.scenes.saliency import load_saliency


def load_stimuli(folder: Path, protocol: Protocol) -> Stimuli:
    search = search_of(protocol)
    maps = None if search.saliency is None else path_named(folder, search.saliency, "search", "saliency")
    if search.scenes is None:
        scenes, sources = _built_in(protocol, maps)
    else:
        scenes, sources = _own(path_named(folder, search.scenes, "search", "scenes"), protocol, maps)
    return _with_the_rest(protocol, scenes, sources, load_pictures(pictures_of_arrays(protocol), folder))


def _with_the_rest(
    protocol: Protocol, scenes: tuple[Scene, ...], sources: dict[str, Source], of_arrays: Stimuli
) -> Stimuli:
    for made in (_spare(protocol), *_learned(protocol)):
        scenes += made.scenes
        sources = sources | made.sources
    return Stimuli(
        scenes=scenes, pictures=of_arrays.pictures, sources={**sources, **of_arrays.sources, **mask_sources()}
    )


def find_stimuli_again(protocol: Protocol, catalogue: Catalogue, search: PictureSearch) -> Stimuli:
    """Return those of a stored catalogue's scenes that can still be found, and their maps if it had any."""
    files = {}
    if search_of(protocol).scenes is None:
        scenes, sources = _built_in(protocol, maps=None)
    else:
        found = {scene.name: search.scene(scene) for scene in catalogue.scenes if not scene.is_spare}
        scenes = tuple(scene for scene in catalogue.scenes if found.get(scene.name))
        sources = {}
        for name, each in found.items():
            if each is not None:
                sources |= each.sources
                own_name = Path(name).name.partition("#")[0] if each.path.suffix.lower() == ".json" else None
                files[name] = path_parts(each.path, search.place_of("scenes") or Path(), own_name)
    if search_of(protocol).saliency is not None:
        sources |= _maps_again(search.place_of("saliency"), scenes, files)
    of_arrays = find_pictures_again(pictures_of_arrays(protocol), catalogue, search)
    return _with_the_rest(protocol, scenes, sources, of_arrays)


def _maps_again(
    folder: Path | None, scenes: Sequence[Scene], files: Mapping[str, Sequence[str]]
) -> dict[str, Source]:
    """No participant sees a saliency map. So a fault in them is raised only when a model asks for one."""
    fault = GazeforageError("The folder of saliency maps is gone. Name it in search.saliency.")
    if folder is not None:
        try:
            return load_saliency(folder, scenes, files)
        except GazeforageError as error:
            fault = error
    return {key_of("saliency", scene.name): lost_source(fault) for scene in scenes}


def _spare(protocol: Protocol) -> SceneSet:
    count = max(
        sum(block.entry.trials or 0 for block in blocks_of(protocol, group) if uses_spare_scenes(block))
        for group in groups_of(protocol)
    )
    return _generated(protocol, min(count, MAX_TRIALS), spare=True) if count else SceneSet((), {})


def _learned(protocol: Protocol) -> Iterator[SceneSet]:
    counts: dict[LearnedSet, int] = {}
    for group in groups_of(protocol):
        for _, learned, numbers in scenes_to_make(blocks_of(protocol, group)):
            counts[learned] = min(MAX_TRIALS, max(counts.get(learned, 0), numbers.stop - 1))
    for learned, count in counts.items():
        scenes, sources = generate_scenes(count, min_start_distance_px=_start_px(protocol), learned=learned)
        yield SceneSet(scenes, sources | object_sources())


def _searches_of_scenes(protocol: Protocol) -> list[SearchSettings]:
    searches = (search_of(cell.settings) for cell in cells_of_task(protocol, "search"))
    return [search for search in searches if search.array is None]


def _start_px(protocol: Protocol) -> int:
    """Return the least distance of a scene's own start dot from its target. With `start: centre`, none."""
    is_used = any(search.start == "far" for search in _searches_of_scenes(protocol))
    return search_of(protocol).min_start_distance_px if is_used else 0


def _built_in(protocol: Protocol, maps: Path | None) -> SceneSet:
    if all(search.has_learned_scenes for search in _searches_of_scenes(protocol)):
        return SceneSet((), {})
    scenes, sources = _generated(protocol, search_of(protocol).generated_scenes, spare=False)
    return SceneSet(scenes, sources if maps is None else sources | load_saliency(maps, scenes))


def _generated(protocol: Protocol, count: int, *, spare: bool) -> SceneSet:
    """The scenes name their objects only if some trial cues those."""
    searches = [search for search in _searches_of_scenes(protocol) if not search.has_learned_scenes]
    n_objects = max((each.memory_set or int(each.cue == "word") for each in searches), default=0)
    scenes, sources = generate_scenes(
        count, min_start_distance_px=_start_px(protocol), n_objects=n_objects, spare=spare
    )
    return SceneSet(scenes, sources | object_sources() if n_objects else sources)


def _own(path: Path, protocol: Protocol, maps: Path | None) -> SceneSet:
    search = search_of(protocol)
    if not _searches_of_scenes(protocol):
        raise SettingError(
            "every trial has an `array`, so no scene would be shown. Remove one.", place=("search", "scenes")
        )
    scenes, sources = load_scenes(
        path,
        within_px=search.fit_within_px,
        min_start_distance_px=_start_px(protocol),
        saliency=maps,
    )
    if not scenes:
        raise SettingError(f"{path} lists no scenes.", place=("search", "scenes"))
    faults = Faults()
    for message in ignored_columns(protocol, scenes):
        faults.add(f"{path}: {message}")
    faults.raise_any()
    honoured = []
    for scene in scenes:
        with faults.collect(str(path)):
            honoured.append(with_columns_honoured(scene))
    faults.raise_any()
    return SceneSet(tuple(honoured), sources)
