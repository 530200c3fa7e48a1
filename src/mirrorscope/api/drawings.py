"""Write one drawing per image into a new folder."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import Image

from mirrorscope.images.samples import Sample
from mirrorscope.images.sources.collection import Collection, PathLike
from mirrorscope.storage.atomic import new_folder
from mirrorscope.storage.paths import absolute, contained

Save = Callable[[Sample, Image.Image], None]


@contextmanager
def drawings(folder: PathLike | None, collection: Collection) -> Iterator[Save | None]:
    """Gives a function that saves a sample's drawing as NAME.png, in the source's layout."""
    if folder is None:
        yield None
        return
    from mirrorscope.report.overlays import as_png

    root = collection.common_folder()
    with new_folder(Path(folder)) as write:

        def save(sample: Sample, drawing: Image.Image) -> None:
            content = sample.content
            place = (
                Path(absolute(content)).relative_to(root)
                if isinstance(content, Path)
                else contained(sample.name.split("://")[-1])
            )
            write(Path(f"{place}.png"), as_png(drawing))

        yield save
