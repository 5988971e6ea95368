"""rocpycv.torch.DataLoader on data sets of each kind: its batches, their order, and resuming."""

import io
import pickle
import subprocess
import sys
import tarfile
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import torch
import torchvision
from PIL import Image
from torch.utils import data
from torchvision.transforms import v2

import rocpycv
from rocpycv._array import array_of
from rocpycv.torch import DataLoader

COUNT = 22
FLOATS = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]
EVAL = v2.Compose([v2.Resize(20), v2.CenterCrop(16), *FLOATS])
TRAIN = v2.Compose([v2.RandomResizedCrop(16), v2.RandomHorizontalFlip(), *FLOATS])


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    for i in range(COUNT):
        path = Path(f"set/{'abc'[i % 3]}/{i:02}.{'png' if i % 5 == 0 else 'jpg'}")
        path.parent.mkdir(parents=True, exist_ok=True)
        image = Image.fromarray(rng.integers(0, 256, (30 + i, 50 - i, 3), "u1"))
        (image.convert("L") if i == 4 else image).save(path)
    return torchvision.datasets.ImageFolder("set")


@pytest.fixture
def expected(folder):
    return torch.stack([EVAL(image) for image, _ in folder]), torch.tensor(folder.targets)


@pytest.fixture
def files(folder):
    return [(Path(path).read_bytes(), index) for index, (path, _) in enumerate(folder.samples)]


def joined(loader, key):
    return torch.cat([batch[key].cpu() for batch in loader])


def assert_batches_equal(ours, theirs):
    torch.testing.assert_close(list(ours), list(theirs), rtol=0, atol=0)


def test_an_image_folder_gives_torchvisions_batches(folder, expected, torch_device):
    folder.transform = EVAL
    loader = DataLoader(folder, batch_size=8, num_workers=4, pin_memory=True, device=torch_device)
    assert (len(loader), loader.dataset.classes, folder.transform) == (3, ["a", "b", "c"], EVAL)
    for x, y in loader:
        assert x.device.type == y.device.type == torch_device
        assert x.is_contiguous()
    torch.testing.assert_close((joined(loader, 0), joined(loader, 1)), expected, rtol=0, atol=0)


def test_parts_of_data_sets_and_target_transforms(folder, expected):
    folder.target_transform = lambda label: label + 10
    parts = data.Subset(folder, [5, 2]) + data.Subset(folder, [20])
    [(x, y)] = DataLoader(parts, EVAL, batch_size=3)
    assert torch.equal(x, expected[0][[5, 2, 20]])
    assert torch.equal(y, expected[1][[5, 2, 20]] + 10)


def test_our_own_inputs(folder, expected):
    with tarfile.open("set.tar", "w") as tar:
        for number, (path, label) in enumerate(folder.samples):
            Path("label").write_text(str(label))
            tar.add(path, f"{number:02}{Path(path).suffix}")
            tar.add("label", f"{number:02}.cls")
    for inputs in "set", [Path("set.tar")]:
        loader = pickle.loads(pickle.dumps(DataLoader(inputs, EVAL, batch_size=5)))
        assert_batches_equal([joined(loader, 0), joined(loader, 1)], expected)
    [(x, y)] = DataLoader("set", "resize=8x6", batch_size=COUNT, classes=["c", "b", "a"])
    assert x.shape == (COUNT, 3, 6, 8)
    assert torch.equal(y, 2 - expected[1])


def test_hugging_face_parquet(folder, expected):
    datasets = pytest.importorskip("datasets")
    rows = [
        {"image": {"bytes": Path(path).read_bytes(), "path": None}, "label": label, "name": path}
        for path, label in folder.samples
    ]
    datasets.Dataset.from_list(rows).cast_column("image", datasets.Image()).to_parquet("a.parquet")
    stored = datasets.Dataset.from_parquet("a.parquet", cache_dir="cache")
    for dataset in stored, stored.to_iterable_dataset():
        batches = list(DataLoader(dataset, EVAL, batch_size=8))
        assert_batches_equal([joined(batches, "image"), joined(batches, "label")], expected)
        assert batches[0]["name"] == [row["name"] for row in rows[:8]]


def test_webdataset_with_workers(folder, expected):
    webdataset = pytest.importorskip("webdataset")
    for shard in range(2):
        with webdataset.TarWriter(f"{shard}.tar") as tar:
            for i, (path, _) in list(enumerate(folder.samples))[shard::2]:
                tar.write({"__key__": str(i), "img": Path(path).read_bytes(), "txt": f"no. {i}"})
    dataset = webdataset.WebDataset("{0..1}.tar", shardshuffle=False).to_tuple("img", "txt")
    batches = list(DataLoader(dataset, EVAL, batch_size=4, num_workers=2))
    numbers = [int(text[4:]) for _, texts in batches for text in texts]
    assert sorted(numbers) == list(range(COUNT))
    assert torch.equal(joined(batches, 0), expected[0][numbers])


def test_a_data_frame(folder, expected):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(folder.samples, columns=["path", "label"], index=range(5, COUNT + 5))
    [batch] = DataLoader(frame.assign(weight=0.5, caption="a, b"), EVAL, batch_size=COUNT)
    assert_batches_equal([batch["path"], batch["label"]], expected)
    assert batch["weight"].tolist() == [0.5] * COUNT
    assert batch["caption"] == ["a, b"] * COUNT


@pytest.mark.parametrize("kind", ["L", "RGB", "array", "tensor"])
def test_images_that_are_decoded_already(folder, kind):
    images = [image.convert("L" if kind == "L" else "RGB").resize((9, 8)) for image, _ in folder]
    images = {
        "array": map(np.array, images),
        "tensor": map(v2.functional.pil_to_tensor, images),
    }.get(kind, images)
    samples = [(image, [1] * i) for i, image in enumerate(images)]
    transform = v2.Compose([*FLOATS, v2.RandomHorizontalFlip(1)])
    [(x, ragged)] = DataLoader(samples, transform, batch_size=COUNT)
    assert torch.equal(x, torch.stack([transform(image) for image, _ in samples]))
    assert ragged == [ones for _, ones in samples]


def test_epochs_have_new_orders_and_draws_that_follow_from_the_seed(files, torch_device):
    def epochs(**settings):
        loader = DataLoader(files, TRAIN, batch_size=4, shuffle=True, **settings)
        return [
            (joined(batches, 0), joined(batches, 1)) for batches in (list(loader), list(loader))
        ]

    (x, order), (later, later_order) = first = epochs(seed=1)
    assert sorted(order.tolist()) == list(range(COUNT))
    assert not torch.equal(order, later_order)
    assert (x[order.argsort()] != later[later_order.argsort()]).flatten(1).any(1).all()
    assert_batches_equal(epochs(seed=1, device=torch_device, threads=1), first)
    assert not torch.equal(epochs(seed=2)[0][1], order)
    torch.manual_seed(5)
    unseeded = epochs()
    torch.manual_seed(5)
    assert_batches_equal(epochs(), unseeded)


class Counting(data.Dataset):
    def __init__(self, samples):
        self.samples, self.fetched = samples, 0

    def __len__(self):
        return len(self.samples)

    def __getitem__(self, index):
        self.fetched += 1
        return self.samples[index]


class ShufflingStream:
    def __init__(self, samples):
        self.samples = samples

    def __iter__(self):
        return (self.samples[i] for i in np.random.permutation(COUNT))


ORDERS = {
    "shuffle": lambda dataset: {"batch_size": 4, "shuffle": True},
    "weighted": lambda dataset: {
        "batch_size": 4,
        "sampler": data.WeightedRandomSampler(range(1, COUNT + 1), COUNT),
    },
    "generator": lambda dataset: {
        "batch_size": 4,
        "sampler": data.RandomSampler(dataset, generator=torch.Generator().manual_seed(3)),
    },
    "distributed": lambda dataset: {
        "batch_size": 2,
        "sampler": data.DistributedSampler(dataset, 2, 1),
    },
    "batches": lambda dataset: {
        "batch_sampler": data.BatchSampler(data.RandomSampler(dataset), 4, False)
    },
    "stream": lambda dataset: {"batch_size": 4, "dataset": ShufflingStream(dataset.samples)},
}


@pytest.mark.parametrize("taken", [0, 2, 6])
@pytest.mark.parametrize("order", ORDERS)
def test_resuming_is_exact_and_skips_without_fetching(files, order, taken):
    def make(dataset):
        mix = v2.MixUp(num_classes=COUNT)
        return DataLoader(
            **{"dataset": dataset} | ORDERS[order](dataset), transform=TRAIN, batch_transform=mix
        )

    loader = make(Counting(files))
    first = list(loader)
    loader.set_epoch(1)
    batches = iter(loader)
    list(islice(batches, taken))
    torch.save(loader.state_dict(), stored := io.BytesIO())
    rest = list(batches)
    loader.set_epoch(2)
    rest += loader
    assert not torch.equal(first[0][1], rest[-6][1])

    resumed = make(dataset := Counting(files))
    resumed.load_state_dict(torch.load(io.BytesIO(stored.getvalue()), weights_only=True))
    if taken == 0:
        resumed.set_epoch(1)
    got = list(resumed) if taken < 6 else []
    resumed.set_epoch(2)
    assert_batches_equal([*got, *resumed], rest)
    assert dataset.fetched == (0 if order == "stream" else sum(len(x) for x, _ in rest))


@pytest.mark.parametrize("is_own", [False, True])
def test_the_samplers_epoch_wins_even_after_a_peek(files, is_own):
    def orders(peeks):
        order = {"shuffle": True} if is_own else {"sampler": data.DistributedSampler(files, 1, 0)}
        loader = DataLoader(files, EVAL, batch_size=4, seed=1, **order)
        if peeks:
            next(iter(loader))
        for epoch in 0, 1, 5, 5:
            loader.sampler.set_epoch(epoch)
            yield joined(loader, 1).tolist()

    first, second, fifth, again = orders(peeks=False)
    assert first != second != fifth == again
    assert list(orders(peeks=True)) == [first, second, fifth, again]


def test_a_pass_that_is_left_counts_as_an_epoch(files):
    loader = DataLoader(files, EVAL, batch_size=8, shuffle=True)
    first, second = (next(iter(loader))[1].tolist() for _ in range(2))
    state = loader.state_dict()
    loader.set_epoch(0)
    assert next(iter(loader))[1].tolist() == first != second
    other = DataLoader(files, EVAL, batch_size=2)
    other.load_state_dict(state)
    with pytest.raises(rocpycv.UsageError, match=r"\[22, 8, 1\], not \[22, 2, 1\]"):
        list(other)


def test_a_data_sets_own_error_comes_in_its_turn(files):
    batches = iter(
        DataLoader(Counting(dict(enumerate(files[:9])) | {20: None}), EVAL, batch_size=3)
    )
    assert len(list(islice(batches, 3))) == 3
    with pytest.raises(KeyError):
        next(batches)


def test_no_transform_is_applied_twice_or_lost(folder, expected):
    class Own(Counting):
        transform = EVAL

        def __getitem__(self, index):
            return self.transform(self.samples[index][0])

    assert torch.equal(torch.cat(list(DataLoader(Own(folder), EVAL))), expected[0])
    shifted = torchvision.datasets.ImageFolder("set", EVAL, lambda label: label + 10)
    wrapped = torchvision.datasets.wrap_dataset_for_transforms_v2(shifted)
    assert torch.equal(joined(DataLoader(wrapped), 1), expected[1] + 10)


def test_one_grey_picture_leaves_the_others_their_colours(folder):
    image = folder[0][0]
    [x] = DataLoader([image.convert("L"), image], batch_size=2)
    assert torch.equal(x[1], v2.functional.pil_to_tensor(image))


def test_loading_leaves_the_programs_own_draws_alone(files):
    loader = DataLoader(files, TRAIN, sampler=data.RandomSampler(files), batch_size=4)
    before = torch.get_rng_state()
    list(loader)
    assert torch.equal(torch.get_rng_state(), before)


def test_shards_share_the_samples_out(files):
    ranks = [DataLoader(files, EVAL, batch_size=4, shuffle=True, shard=(r, 3)) for r in range(3)]
    seen = [joined(loader, 1).tolist() for loader in ranks]
    assert [len(loader) for loader in ranks] == [2] * 3
    assert list(map(len, seen)) == [8] * 3
    assert set().union(*seen) == set(range(COUNT))


def test_views_and_a_collate_function(files, torch_device):
    views = "views=(rrc=16),(rrc=8),count=1:2,names=big:small"
    x, _ = next(iter(DataLoader(files, views, batch_size=4, device=torch_device)))
    assert [tuple(view.shape[2:]) for view in x.values()] == [(16, 16), (8, 8), (8, 8)]
    loader = DataLoader(
        files, batch_size=2, collate_fn=lambda batch: tuple(zip(*batch, strict=True))
    )
    images, labels = next(iter(loader))
    assert [image.shape for image in images] == [(3, 30, 50), (3, 33, 47)]
    assert labels == (0, 1)


def test_a_bad_sample_is_named_after_the_batches_before_it(folder, files):
    files[9] = b"\xff\xd8\xff nothing", 9
    batches = iter(DataLoader(files, EVAL, batch_size=4))
    assert len(list(islice(batches, 2))) == 2
    with pytest.raises(rocpycv.InputError, match=r"^sample 9: "):
        next(batches)
    Path(folder.samples[3][0]).unlink()
    with pytest.raises(rocpycv.InputError, match=f"^{folder.samples[3][0]}: .*No such file"):
        list(DataLoader(folder, EVAL, batch_size=4))


@pytest.mark.parametrize(
    ("samples", "settings", "message"),
    [
        ([("a.jpg", "b.png")], {}, "say what the field 1 is"),
        ([{"file": "a.jpg", "bbox": [[0, 0, 1, 1]]}], {}, "say what the field 'bbox' is"),
        ([("a.jpg", [{"bbox": [0, 0, 1, 1]}])], {}, "a list of objects"),
        ([("a.jpg", np.zeros((8, 9), "u1"))], {}, "say what the field 1 is"),
        ([(Image.new("L", (9, 8)), np.zeros((8, 9), "u1"))], {}, "say what the field 1 is"),
        ([(Image.new("L", (9, 8)), "mask.png")], {}, "say what the field 1 is"),
        ([("a.jpg", torch.ones(1, 4), [3])], {}, "say what the field 1 is"),
        ([("a.jpg", [[0, 0, 1, 1]])], {}, "say what the field 1 is"),
        ([("a.jpg", {"object": [{"bndbox": {}}]})], {}, "a list of objects"),
        ([("a", 1)], {}, "must be the image"),
        ([("a.jpg", 1)], {"fields": {"x": "mask"}}, "do not have"),
        ([("a.jpg", 1)], {"fields": {1: "label"}}, "must be one of"),
        ([("a.jpg", 1)], {"transform": v2.Lambda(abs)}, "Lambda runs Python code"),
        ([("a.jpg", 1)], {"transform": 32}, "batch_size by its name"),
        ([("a.jpg", 1)], {"labels": [1]}, "labels is for paths"),
    ],
)
def test_what_is_unclear_is_refused(samples, settings, message):
    with pytest.raises(rocpycv.UsageError, match=message):
        list(DataLoader(samples, **settings))


def test_the_plain_loader_takes_labels_and_classes_and_gives_indices(folder):
    def labels_by_index(inputs, **settings):
        loader = rocpycv.Loader("resize=4x4", inputs, batch=COUNT, shuffle=True, **settings)
        [batch] = pickle.loads(pickle.dumps(loader))
        assert [loader.names[index] for index in batch.indices] == batch.names
        return np.array(batch.labels)[np.argsort(batch.indices)].tolist()

    paths, tens = [path for path, _ in folder.samples], list(range(0, 10 * COUNT, 10))
    assert rocpycv.Loader("copy", "set").classes == folder.classes
    assert labels_by_index(paths, labels=np.array(tens)) == tens
    assert (
        labels_by_index("set", labels=dict(zip((p[4:] for p in paths), tens, strict=True))) == tens
    )
    assert labels_by_index("set", labels=lambda name: ord(name[0]) - 97) == folder.targets
    assert labels_by_index(paths, classes=["c", "b", "a"]) == [2 - t for t in folder.targets]
    assert labels_by_index(paths, classes={"c": 2, "a": 0, "b": 1}) == folder.targets
    for labels, message in (
        ([1], "1 labels for 22"),
        ({}, "none for a/00.png"),
        ([0.5] * COUNT, "whole"),
    ):
        with pytest.raises(rocpycv.UsageError, match=message):
            rocpycv.Loader("copy", "set", labels=labels)


@pytest.mark.filterwarnings("ignore::rocpycv.InputWarning")
def test_an_epoch_in_which_all_fails_is_an_error(tmp_path):
    (tmp_path / "list.csv").write_text("a.jpg,1\n")
    with pytest.raises(rocpycv.InputError, match=r"every input failed.*list\.csv"):
        list(rocpycv.Loader("copy", tmp_path / "list.csv"))


def test_each_import_needs_only_its_own_library():
    check = "import sys, rocpycv; assert 'torch' not in sys.modules;"
    check += "import rocpycv.torch; assert 'torchvision' not in sys.modules"
    path = Path(rocpycv.__file__).parent.parent
    assert subprocess.run([sys.executable, "-c", check], cwd=path, check=False).returncode == 0


def test_files_that_outgrow_the_gpus_buffer_give_the_cpus_bytes(folder, device):
    """Through the engine alone, so that a GPU serves which PyTorch does not know."""
    Image.effect_noise((900, 700), 90).convert("RGB").save("large.jpg", quality=98)
    paths = [path for path, _ in folder.samples]

    def computed(where):
        collator = DataLoader([(paths[0], 0)], "mosaic=20|rrc=16", device=where).collate_fn
        gpu = collator.open_device()
        for batch in paths[:3], [*paths, *["large.jpg"] * 9], paths[::-1]:
            memory, [[first]], *_ = collator.compute(batch, 1, gpu, 2).results
            yield array_of(memory, gpu, first, channels_first=True, count=len(batch)).tobytes()

    assert list(computed(device)) == list(computed("cpu"))
