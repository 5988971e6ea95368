"""rocpycv.Loader, against the command."""

import gc
import pickle
import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest

import rocpycv

TRAIN = "rrc=16|flip=h,p=0.5|bc=0.2,0.2|normalize|layout=chw"


def host(array):
    return np.asarray(array.cpu())


def stacked(batches):
    return np.concatenate([host(batch.images) for batch in batches])


def names_of(batches):
    return [name for batch in batches for name in batch.names]


@pytest.fixture(scope="module")
def photos(roccv, tmp_path_factory):
    """Ten photos of two sizes: four cats, and six dogs."""
    folder = tmp_path_factory.mktemp("photos") / "my fötos"
    for name, count in ("cat", 2), ("dog", 3):
        synth = f"synth:photo,size=50x37:33x41,count={count}"
        roccv("copy", synth, "-o", folder / name, "--format", "jpg", "--seed", count)
    return folder


@pytest.fixture
def command(roccv, tmp_path):
    def run(*arguments):
        roccv(*arguments, "-o", tmp_path / "batch.npy", "--device", "cpu")
        return np.load(tmp_path / "batch.npy")

    return run


@pytest.mark.parametrize(
    ("pipeline", "options", "flags"),
    [
        (TRAIN, {}, []),
        (TRAIN, {"decode": "cpu"}, []),
        (TRAIN, {"repeat": 11, "threads": 3, "prefetch": 1}, ["--repeat", 11]),
        ("rcrop=9x7", {"color": "gray", "dtype": "f32"}, ["--color", "gray", "--dtype", "f32"]),
        ("resize=8x8", {"fast_decode": True}, ["--fast-decode"]),
        ("resize=10..20|padstack=multiple=4", {}, []),
    ],
)
def test_first_epoch_is_the_commands_stack(photos, command, device, pipeline, options, flags):
    loader = rocpycv.Loader(pipeline, photos, batch=4, seed=4, device=device, **options)
    batches = list(loader)
    assert len(batches) == len(loader)
    assert batches[0].images.device.startswith(device)
    expected = command(pipeline, photos, "--seed", 4, *flags)
    np.testing.assert_array_equal(stacked(batches), expected, strict=True)


def test_an_epoch_draws_the_commands_copy_of_that_number(photos, command, device):
    copies = command(TRAIN, photos, "--repeat", 6)
    loader = rocpycv.Loader(TRAIN, photos, batch=3, device=device)
    for epoch in range(3):
        np.testing.assert_array_equal(stacked(loader), copies[epoch::6])
    next(iter(loader))
    np.testing.assert_array_equal(stacked(loader), copies[4::6])
    for epoch in 5, 1, 1:
        loader.set_epoch(epoch)
        np.testing.assert_array_equal(stacked(loader), copies[epoch::6])


def test_shuffling_moves_images_names_and_labels_together(photos, device):
    plain = rocpycv.Loader(TRAIN, photos)
    by_name = dict(zip(names_of(plain), stacked(rocpycv.Loader(TRAIN, photos)), strict=True))
    loader = rocpycv.Loader(TRAIN, photos, batch=4, shuffle=True, device=device)
    batches = list(loader)
    for batch in batches:
        assert host(batch.labels).dtype == np.int64
        assert list(host(batch.labels)) == [name.startswith("dog/") for name in batch.names]
        np.testing.assert_array_equal(host(batch.images), [by_name[name] for name in batch.names])
    orders = [names_of(batches), names_of(loader), list(by_name)]
    assert sorted(orders[0]) == sorted(orders[1]) == orders[2]
    assert len(set(map(tuple, orders))) == 3


@pytest.mark.parametrize("drop_last", [False, True])
@pytest.mark.parametrize(("world", "batch"), [(2, 4), (3, 3), (3, 1), (4, 2), (13, 1)])
def test_ranks_take_the_same_number_of_steps(photos, world, batch, drop_last):
    options = {"batch": batch, "shuffle": True, "drop_last": drop_last}
    ranks = [list(rocpycv.Loader(TRAIN, photos, shard=(r, world), **options)) for r in range(world)]
    steps = 10 // world // batch if drop_last else -(-10 // (world * batch))
    assert [len(batches) for batches in ranks] == [steps] * world
    sizes = {len(one) for batches in ranks for one in batches}
    names = [name for batches in ranks for name in names_of(batches)]
    if drop_last:
        assert sizes <= {batch}
        assert len(set(names)) == len(names)
    else:
        assert 0 not in sizes
        assert len(set(names)) == 10
        assert len(names) == max(10, steps * world)


def test_a_bad_file_is_reported_in_the_commands_words(photos, roccv, device, tmp_path):
    folder = shutil.copytree(photos, tmp_path / "photos")
    whole = next(folder.glob("cat/*.jpg")).read_bytes()
    (folder / "cat" / "broken.jpg").write_bytes(whole[:-100])
    with pytest.warns(rocpycv.InputWarning, match="broken.jpg"):
        batches = list(rocpycv.Loader(TRAIN, folder, batch=4, device=device))
    assert [len(batch) for batch in batches] == [3, 4, 3]
    said = roccv(TRAIN, folder, "-o", tmp_path / "batch.npy", status=1).stderr
    assert batches[0].failures["cat/broken.jpg"] in said
    np.testing.assert_array_equal(stacked(batches), np.load(tmp_path / "batch.npy"))


def test_a_rank_whose_whole_batch_failed_still_takes_its_step(photos, device):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        batches = list(rocpycv.Loader("crop=99", photos, batch=4, shard=(0, 2), device=device))
    assert [(len(batch), len(batch.failures)) for batch in batches] == [(0, 4), (0, 1)]
    assert host(batches[0].images).size == host(batches[0].labels).size == 0


def test_inputs_may_be_a_list_in_a_file(photos, command, tmp_path):
    listing = tmp_path / "list.txt"
    listing.write_text("".join(f"{path}\r\n" for path in photos.glob("dog/*.jpg")), "utf-8-sig")
    loader = rocpycv.Loader(TRAIN, files_from=listing)
    np.testing.assert_array_equal(stacked(loader), command(TRAIN, "--files-from", listing))


def test_tars_give_their_samples_classes(photos, roccv, command, tmp_path):
    roccv("copy", photos, "-o", tmp_path / "x-%05d.tar", "--labels", "cls", "--shard-size", 3)
    tars = sorted(tmp_path.glob("*.tar"))
    (batch,) = rocpycv.Loader(TRAIN, tars)
    assert list(host(batch.labels)) == [0] * 4 + [1] * 6
    np.testing.assert_array_equal(host(batch.images), command(TRAIN, *tars))


def test_a_batch_outlives_later_batches_and_its_loader(photos, command, device):
    loader = rocpycv.Loader(TRAIN, photos, batch=2, device=device)
    first = next(iter(loader)).images[1]
    for _ in range(3):
        list(loader)
    del loader
    gc.collect()
    np.testing.assert_array_equal(host(first), command(TRAIN, photos)[1])


def test_memory_is_used_again(photos, device):
    loader = rocpycv.Loader(TRAIN, photos, batch=1, repeat=20, device=device)
    assert len({batch.images.data_ptr for batch in loader}) <= 8


def test_a_pickled_loader_goes_on_from_its_epoch(photos):
    loader = rocpycv.Loader(TRAIN, photos, shuffle=True)
    loader.set_epoch(7)
    copy = pickle.loads(pickle.dumps(loader))
    np.testing.assert_array_equal(stacked(copy), stacked(loader))


def test_an_overtaken_pass_says_so(photos):
    loader = rocpycv.Loader(TRAIN, photos, batch=2)
    first = iter(loader)
    next(first)
    iter(loader)
    with pytest.raises(rocpycv.UsageError, match="begun again"):
        next(first)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"pipeline": "gaus=3"}, rocpycv.UsageError, "did you mean 'gauss'"),
        ({"inputs": Path("nowhere")}, rocpycv.UsageError, "nowhere"),
        ({"inputs": []}, rocpycv.UsageError, "no inputs"),
        ({"pipeline": "boxes"}, rocpycv.UsageError, "boxes needs boxes"),
        ({"decode": "gpu"}, rocpycv.UsageError, "needs device='gpu'"),
        ({"batch": 0}, rocpycv.UsageError, "batch must be a whole number"),
        ({"seed": -1}, rocpycv.UsageError, "seed must be a whole number"),
        ({"shard": (2, 2)}, rocpycv.UsageError, "rank must be a whole number from 0 to 1"),
        ({"shard": "auto"}, rocpycv.UsageError, "shard must be a pair"),
        ({"color": "grey"}, rocpycv.UsageError, "color must be"),
        ({"device": "tpu"}, rocpycv.UsageError, "device must be"),
        ({"device": "gpu:99"}, rocpycv.MachineError, "GPU|gpu:99"),
        ({"num_workers": 4}, TypeError, "num_workers"),
    ],
)
def test_a_mistake_is_raised_at_once(photos, options, error, words):
    with pytest.raises(error, match=words):
        rocpycv.Loader(**{"pipeline": TRAIN, "inputs": photos} | options)


def test_reading_labels_warns_if_an_image_has_no_class(photos):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert set(host(next(iter(rocpycv.Loader(TRAIN, photos))).labels)) == {0, 1}
        batch = next(iter(rocpycv.Loader(TRAIN, photos / "cat")))
    with pytest.warns(rocpycv.InputWarning, match="label -1"):
        assert set(host(batch.labels)) == {-1}


def test_a_path_that_is_listed_again_is_drawn_again(photos, command):
    paths = [next(photos.glob("cat/*.jpg"))] * 3
    images = stacked(rocpycv.Loader(TRAIN, paths))
    assert len({image.tobytes() for image in images}) == 3
    np.testing.assert_array_equal(images, command(TRAIN, *paths))


@pytest.mark.parametrize("threads", [1, 5])
def test_a_task_of_more_draws_than_are_prefetched_fills_every_batch(
    photos, command, threads, device
):
    loader = rocpycv.Loader(
        TRAIN, photos, batch=1, repeat=9, prefetch=1, threads=threads, device=device
    )
    np.testing.assert_array_equal(stacked(loader), command(TRAIN, photos, "--repeat=9"))
