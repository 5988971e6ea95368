"""Views, mosaics, repeated augmentation, MixUp and CutMix from Python."""

import random
from collections import Counter

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision.transforms import v2

import rocpycv

VIEWS = "views=(rrc=16|flip=p=0.5),(rrc=5x7),count=1:2,names=global:local|normalize|layout=chw"
COUNT = 10


@pytest.fixture
def photos(tmp_path):
    generator = np.random.default_rng(0)
    (tmp_path / "in/cat").mkdir(parents=True)
    for i in range(COUNT):
        Image.fromarray(generator.integers(0, 256, (30, 40 + i, 3), "u1")).save(
            tmp_path / f"in/cat/{i}.jpg"
        )
    return tmp_path / "in"


def on_host(array):
    return np.asarray(array.cpu())


def test_a_loader_gives_a_batch_of_each_view(roccv, device, photos, tmp_path):
    roccv(VIEWS, photos, "-o", tmp_path / "{view}.npy", "--repeat=2", "--device=cpu")
    batches = list(rocpycv.Loader(VIEWS, photos, batch=3, repeat=2, device=device))
    assert list(batches[0].views) == ["global", "local0", "local1"]
    assert batches[0].images is batches[0].views["global"]
    for view in batches[0].views:
        rows = np.concatenate([on_host(batch.views[view]) for batch in batches])
        assert np.array_equal(rows, np.load(tmp_path / f"{view}.npy"))


def test_a_call_gives_each_view(roccv, device, photos, tmp_path):
    roccv(VIEWS, photos, "-o", tmp_path / "{view}.npy", "--device=cpu")
    names = [f"cat/{i}.jpg" for i in range(COUNT)]
    views = rocpycv.Pipeline(VIEWS, device=device)(
        [(photos / name).read_bytes() for name in names], names=names
    )
    assert len(views) == 3
    for view, images in views.items():
        assert np.array_equal(on_host(images), np.load(tmp_path / f"{view}.npy"))


def test_mosaics_are_the_commands_in_a_loader_and_a_call(roccv, device, photos, tmp_path):
    pipeline, names = "mosaic=12,window=4", [f"cat/{i}.jpg" for i in range(COUNT)]
    roccv(pipeline, photos, "-o", tmp_path / "x.npy", "--device=cpu")
    loaded = [
        on_host(batch.images) for batch in rocpycv.Loader(pipeline, photos, batch=3, device=device)
    ]
    assert np.array_equal(np.concatenate(loaded), np.load(tmp_path / "x.npy"))
    files = [(photos / name).read_bytes() for name in names]
    for images in files, [np.array(Image.open(photos / name)) for name in names]:
        called = rocpycv.Pipeline(pipeline, device=device)(images, names=names)
        assert np.array_equal(on_host(called), np.load(tmp_path / "x.npy"))


def test_shuffled_mosaics_depend_on_the_seed_and_epoch_alone(photos):
    def epochs(threads, first):
        loader = rocpycv.Loader(
            "mosaic=12,window=4", photos, batch=COUNT, shuffle=True, threads=threads
        )
        loader.set_epoch(first)
        return [on_host(batch.images).tobytes() for _ in range(first, 3) for batch in loader]

    assert epochs(1, 0)[2:] == epochs(3, 2)


def test_repeated_augmentation_deals_the_copies_to_different_ranks(photos):
    [plain] = rocpycv.Loader("rrc=8", photos, shuffle=True)
    ranks = [
        batch
        for rank in range(2)
        for batch in rocpycv.Loader(
            "rrc=8", photos, shuffle=True, shard=(rank, 2), repeated_augmentation=3
        )
    ]
    repeated = np.repeat(plain.names, 3).tolist()
    assert [batch.names for batch in ranks] == [repeated[rank:COUNT:2] for rank in range(2)]
    assert len({image.tobytes() for batch in ranks for image in on_host(batch.images)}) == COUNT


def own_shares(mix, images, count=2000):
    return np.sort([float(mix(images, torch.arange(2))[1][0, 0]) for _ in range(count)])


@pytest.mark.parametrize(
    ("ours", "theirs"), [(rocpycv.mixup, v2.MixUp), (rocpycv.cutmix, v2.CutMix)]
)
def test_shares_are_drawn_as_torchvision_draws_them(ours, theirs):
    torch.manual_seed(0)
    random.seed(0)
    images, places = torch.zeros(2, 1, 21, 30), np.linspace(0, 1, 50)

    def gap(alpha):
        shares = own_shares(lambda *batch: ours(*batch, 2, alpha=alpha), images)
        return np.abs(
            np.searchsorted(shares, places) - np.searchsorted(expected, places)
        ).max() / len(shares)

    expected = own_shares(theirs(alpha=0.8, num_classes=2), images)
    assert gap(0.8) < 2.2 * np.sqrt(2 / 2000) < gap(0.2)


def test_mixup_is_torchvisions_given_the_share():
    images, labels = torch.rand(5, 3, 8, 9), torch.tensor([3, 0, 1, 1, 2])
    mixed, soft = rocpycv.mixup(images, labels, 4, rng=random.Random(1))
    drawn = {"lam": random.Random(1).betavariate(1, 1), "labels": labels, "batch_size": 5}
    for result, given in (mixed, images), (soft, labels):
        torch.testing.assert_close(result, v2.MixUp(num_classes=4).transform(given, drawn))
    as_numpy = rocpycv.mixup(images.numpy(), labels.numpy(), 4, rng=random.Random(1), smoothing=0.1)
    np.testing.assert_allclose(as_numpy[0], mixed, atol=1e-6)
    np.testing.assert_allclose(as_numpy[1], 0.9 * soft + 0.025, atol=1e-6)


@pytest.mark.parametrize("shape", [(3, 20, 30), (20, 30, 3)])
def test_cutmix_labels_are_the_shares_of_the_pixels(shape):
    images = np.arange(3, dtype="u1").reshape(3, 1, 1, 1) + np.zeros(shape, "u1")
    for seed in range(20):
        mixed, soft = rocpycv.cutmix(images, np.arange(3), 3, rng=random.Random(seed))
        assert (np.ptp(mixed, axis=1 + shape.index(3)) == 0).all()
        for own in range(3):
            counts = Counter(mixed[own].ravel().tolist())
            assert counts.keys() <= {own, (own - 1) % 3}
            np.testing.assert_allclose(soft[own], [counts[i] / 1800 for i in range(3)], atol=1e-6)


def test_mixing_refuses_what_it_would_get_wrong():
    images = torch.zeros(2, 3, 8, 8)
    for arguments, cause in [
        ((images, torch.tensor([0, -1]), 2), "from 0 to 1"),
        ((images, torch.arange(2)), "need num_classes"),
        ((images.byte(), torch.arange(2), 2), "takes floats"),
        ((images[0], torch.arange(3), 3), "a batch"),
    ]:
        with pytest.raises(rocpycv.UsageError, match=cause):
            rocpycv.mixup(*arguments)
