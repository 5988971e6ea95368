"""Masks, boxes and keypoints through rocpycv.torch.DataLoader, against torchvision."""

import io
import json

import numpy as np
import pytest
import torch
import torchvision
from PIL import Image
from torchvision import tv_tensors
from torchvision.transforms import v2

import rocpycv
from rocpycv.torch import DataLoader

SIZES = [(40, 60), (48, 36), (30, 30)]
MOVES = [v2.RandomHorizontalFlip(1), v2.CenterCrop(28), v2.Pad(3), v2.Resize((68, 102))]
BOXES = [[1, 1, 3, 3], [8, 9, 28, 24], [14, 4, 22, 29]]


def picture(height, width):
    return Image.fromarray(np.random.default_rng(width).integers(0, 256, (height, width, 3), "u1"))


def encoded(image):
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def filled(box, size):
    mask = torch.zeros(size, dtype=torch.uint8)
    mask[box[1] : box[3], box[0] : box[2]] = 1
    return mask


def target_for(size, boxes):
    corners = tv_tensors.BoundingBoxes(
        torch.tensor(boxes).float().reshape(-1, 4), format="XYXY", canvas_size=size
    )
    masks = [filled(box, size) for box in boxes]
    return {
        "boxes": corners,
        "labels": torch.arange(len(boxes)) + 5,
        "masks": tv_tensors.Mask(
            torch.stack(masks) if masks else torch.zeros(0, *size, dtype=torch.uint8)
        ),
        "image_id": size[1],
    }


def assert_targets_close(ours, theirs):
    assert ours.keys() == theirs.keys()
    for key, value in theirs.items():
        torch.testing.assert_close(ours[key], value, check_device=False, rtol=0, atol=1e-4)


@pytest.mark.parametrize("box_format", ["XYXY", "XYWH", "CXCYWH"])
def test_objects_move_and_go_as_in_torchvision(box_format, torch_device):
    transform = v2.Compose([v2.ToImage(), *MOVES, v2.SanitizeBoundingBoxes()])
    convert = v2.ConvertBoundingBoxFormat(box_format)
    targets = [convert(target_for(size, BOXES[: 3 * (i != 1)])) for i, size in enumerate(SIZES)]
    samples = [
        (encoded(picture(*size)), target) for size, target in zip(SIZES, targets, strict=True)
    ]
    [(images, moved)] = DataLoader(samples, transform, batch_size=3, device=torch_device)
    for size, target, image, ours in zip(SIZES, targets, images, moved, strict=True):
        their_image, theirs = transform(picture(*size), target)
        assert (image.cpu().int() - their_image).abs().max() <= 1
        assert_targets_close(ours, theirs)
        assert (ours["boxes"].format.name, ours["boxes"].canvas_size) == (box_format, (68, 102))
        assert {ours[key].device.type for key in ("boxes", "labels", "masks")} == {torch_device}
    assert [target["labels"].tolist() for target in moved] == [[6, 7], [], [5, 6, 7]]


@pytest.fixture
def coco(tmp_path):
    images, objects = [], []
    for number, (height, width) in enumerate(SIZES):
        picture(height, width).save(tmp_path / f"{number}.png")
        images.append(
            {"id": number, "file_name": f"{number}.png", "width": width, "height": height}
        )
        for left, top, right, bottom in BOXES if number != 1 else ():
            objects.append(
                {
                    "id": len(objects),
                    "image_id": number,
                    "category_id": left,
                    "iscrowd": 0,
                    "bbox": [left, top, right - left, bottom - top],
                    "segmentation": [[left, top, right, top, left, bottom]],
                    "keypoints": [left + 1, top + 1, 2, right - 1, top + 1, 1],
                }
            )
    (tmp_path / "a.json").write_text(
        json.dumps({"images": images, "annotations": objects, "categories": []})
    )
    pytest.importorskip("pycocotools")
    return lambda **settings: torchvision.datasets.CocoDetection(
        tmp_path, tmp_path / "a.json", **settings
    )


@pytest.mark.parametrize("keys", [None, ("boxes", "labels", "masks", "iscrowd", "image_id")])
def test_coco_detection(coco, keys, torch_device):
    transform = v2.Compose([v2.ToImage(), *MOVES, v2.SanitizeBoundingBoxes()])
    wrapped = torchvision.datasets.wrap_dataset_for_transforms_v2(coco(transforms=transform), keys)
    dataset = wrapped if keys else coco(transforms=transform)
    [(_, targets)] = DataLoader(dataset, batch_size=3, device=torch_device, num_workers=1)
    for number in 0, 2:
        theirs = wrapped[number][1]
        if keys:  # torchvision leaves a list as long as it was
            theirs["iscrowd"] = torch.zeros_like(theirs["labels"])
        assert_targets_close(targets[number], theirs | {"boxes": theirs["boxes"].float()})
    assert (targets[1]["boxes"].shape, targets[1]["labels"].shape) == ((0, 4), (0,))
    assert targets[1]["labels"].dtype == torch.int64


def test_keypoints_change_sides_and_vanish(coco):
    dataset = coco()
    dataset.coco.cats[1] = {"keypoints": ["Left_eye", "Right_eye"]}
    [(_, targets)] = DataLoader(dataset, "flip|crop=40x30", batch_size=3, sampler=[0])
    assert targets[0]["keypoints"].tolist() == [[[33, 10, 1], [0, 0, 0]], [[39, 5, 1], [0, 0, 0]]]
    [(_, targets)] = DataLoader(dataset, "flip", batch_size=3)
    assert targets[1]["keypoints"].shape == (0, 2, 3)
    dataset.coco.cats[1] = {"keypoints": ["one", "other"]}
    with pytest.raises(rocpycv.InputError, match="left and right"):
        list(DataLoader(dataset, "flip"))
    with pytest.raises(rocpycv.UsageError, match="twin of each of the 2"):
        list(DataLoader(dataset, "flip", flip_idx=[1, 1]))


def test_points_with_no_boxes():
    points = tv_tensors.KeyPoints([[4.0, 6], [50, 2]], canvas_size=SIZES[0])
    [(_, [moved])] = DataLoader([(picture(*SIZES[0]), points)], "crop=20|flip|resize=40")
    assert (moved.tolist(), moved.canvas_size) == ([[32, 12], [-1, -1]], (40, 40))


@pytest.mark.parametrize("kind", ["path", "bytes", "picture", "int64"])
def test_class_masks_follow(tmp_path, kind, torch_device):
    fill = {tv_tensors.Mask: 255, "others": 0}
    types = {tv_tensors.Image: torch.float32, tv_tensors.Mask: torch.int64, "others": None}
    transform = v2.Compose(
        [v2.ToImage(), v2.CenterCrop(28), v2.Pad(3, fill), v2.Resize(68), v2.ToDtype(types, True)]
    )
    samples, expected = [], []
    for size in SIZES:
        classes = np.array(picture(*size))[..., 0] % 21
        mask = Image.fromarray(classes).convert("P")
        mask.save(path := tmp_path / f"{size}.png")
        given = {
            "path": path,
            "bytes": encoded(mask),
            "picture": mask,
            "int64": torch.tensor(classes).long(),
        }
        samples.append((encoded(picture(*size)), given[kind]))
        expected.append(transform(picture(*size), tv_tensors.Mask(classes))[1])
    [(_, masks)] = DataLoader(
        samples, transform, batch_size=3, fields={1: "mask"}, device=torch_device
    )
    torch.testing.assert_close(masks, torch.stack(expected).to(torch_device))


def test_a_mask_of_another_size_is_refused():
    with pytest.raises(rocpycv.InputError, match="it is 60x40, but its mask is 5x4"):
        list(DataLoader([{"image": picture(40, 60), "mask": np.zeros((4, 5), "u1")}]))


def test_padded_batches(torch_device):
    samples = [{"image": picture(*size), "mask": np.ones(size, "u1")} for size in SIZES]
    [batch] = DataLoader(samples, batch_size=3, pad=32, mask_fill=9, device=torch_device)
    images, padding = batch["image"]
    assert images.shape == (3, 3, 64, 64)
    for (height, width), image, outside, mask in zip(
        SIZES, images, padding, batch["mask"], strict=True
    ):
        assert torch.equal(
            image[:, :height, :width].cpu(), v2.functional.pil_to_tensor(picture(height, width))
        )
        assert torch.equal(outside.cpu(), filled([0, 0, width, height], (64, 64)) == 0)
        assert not image[:, outside].any()
        assert torch.equal(mask, 1 + 8 * outside.byte())


@pytest.mark.parametrize(
    "pipeline", ["mosaic=32,value=0", "views=(rrc=40),(rrc=24|flip),names=a:b", "@ssd"]
)
def test_each_box_keeps_its_label_and_lies_on_its_object(pipeline, torch_device):
    """Each picture's object has a shade of its own, which is its label."""
    samples = []
    for shade in range(100, 250, 25):
        pixels = (filled([8, 8, 56, 40], (48, 64)) * shade)[..., None].expand(-1, -1, 3).numpy()
        objects = {"bbox": [[8, 8, 48, 32]], "shade": [shade], "name": [str(shade)]}
        samples.append({"image": encoded(Image.fromarray(pixels)), "objects": objects})
    [batch] = DataLoader(
        samples, pipeline, batch_size=6, fields={"bbox": "xywh"}, seed=1, device=torch_device
    )
    seen = 0
    for view in "ab" if "views" in pipeline else [None]:
        for number, objects in enumerate(batch["objects"]):
            image = (batch["image"][view] if view else batch["image"])[number]
            image = image if image.shape[0] == 3 else image.movedim(-1, 0)
            own = [
                (objects[key][view] if view else objects[key]) for key in ("bbox", "shade", "name")
            ]
            for (x, y, width, height), shade, name in zip(*own, strict=True):
                assert name == str(int(shade))
                if min(width, height) > 3 and pipeline != "@ssd":
                    assert image[0, int(y + height / 2), int(x + width / 2)] == shade
                seen += 1
    assert seen > (6 if "mosaic" in pipeline else 3)


def cropped(*samples, **settings):
    """The first of BOXES is cut away."""
    [batch] = DataLoader(
        [(picture(30, 30), *rest) for rest in samples],
        "crop=24,x=6,y=0",
        batch_size=len(samples),
        **settings,
    )
    return batch[1:]


def test_only_the_entries_of_objects_go_with_them():
    masks = [filled(box, (30, 30)).numpy()[:, ::-1] for box in BOXES[:2]]
    two = {
        "boxes": BOXES[:2],
        "labels": (1, 2),
        "orig_size": torch.tensor([30, 30]),
        "masks": masks,
        "names": np.array(["a", "b"]),
    }
    none = {
        "boxes": [],
        "labels": torch.zeros(1),
        "orig_size": torch.tensor([30, 30]),
        "masks": torch.zeros(0),
        "names": [],
    }
    (empty, target), beside = cropped((none, []), (two, [7, 8]))
    assert (target["labels"].tolist(), target["names"], beside[1].tolist()) == ([2], ["b"], [8])
    assert target["orig_size"].tolist() == [30, 30]
    assert target["masks"].tolist() == [masks[1][:24, 6:].tolist()]
    assert (empty["labels"].shape, empty["masks"].shape) == ((0,), (0, 24, 24))


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        ([{"boxes": BOXES, "labels": [1]}], "an entry for each box"),
        ([{"boxes": BOXES, "masks": torch.ones(2, 30, 30)}], "one for each box"),
        ([{"boxes": [[9, 9, 4, 4]]}], "ends before it begins"),
        ([{"mask": torch.ones(30, 30)}, {"mask": None}], "a sample has no 'mask'"),
    ],
)
def test_targets_that_do_not_fit_are_refused(samples, message):
    with pytest.raises(rocpycv.InputError, match=message):
        cropped(*zip(samples, strict=True))


def test_masks_of_whole_images_are_stacked():
    mask = tv_tensors.Mask(filled(BOXES[1], (30, 30))[None])
    assert cropped([mask], [mask])[0].shape == (2, 1, 24, 24)
    assert cropped([{"mask": np.ones((30, 30, 1), "u1")}])[0]["mask"].shape == (1, 24, 24)


@pytest.mark.parametrize("shape", [(2, 3), (6,)])
def test_the_keypoints_of_one_person(shape):
    sample = {"image": picture(30, 30), "keypoints": np.reshape([1, 2, 2, 20, 5, 1], shape)}
    [batch] = DataLoader([sample], "flip", flip_idx=[1, 0])
    assert batch["keypoints"].tolist() == np.reshape([10, 5, 1, 29, 2, 2], (1, *shape)).tolist()
