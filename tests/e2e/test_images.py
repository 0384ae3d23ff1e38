"""read_image, the attachment store, and the budget for a request's images."""

import base64
import hashlib
import io
import itertools
import json
import random
import re
import struct
import subprocess
import zlib
from pathlib import Path

import pytest
from PIL import Image, ImageOps

from harness import BINARY, refusal
from providers import MODELS, Turn, configure, history_of, shell, stand_ins

RED, GREEN, BLUE, WHITE = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255)


@pytest.fixture
def routes(dsh):
    with stand_ins(dsh) as servers:
        yield servers


def quarters(width=64, height=32):
    picture = Image.new("RGB", (2, 2))
    picture.putdata([RED, GREEN, BLUE, WHITE])
    return picture.resize((width, height), Image.NEAREST)


def noise(width, height, seed=0):
    return Image.frombytes("RGB", (width, height), random.Random(seed).randbytes(width * height * 3))


def colours(picture):
    picture = picture.convert("RGB")
    spots = [(picture.width * x // 4, picture.height * y // 4) for y in (1, 3) for x in (1, 3)]
    return [tuple(round(level / 255) * 255 for level in picture.getpixel(spot)) for spot in spots]


def reading(*names):
    return Turn(calls=[("read_image", {"file_path": name}) for name in names])


def sent(request):
    return [base64.b64decode(data) for data in re.findall(rb'(?:base64,|"data":")([A-Za-z0-9+/=]{20,})', request.body)]


def look(dsh, routes, *names, route="anthropic"):
    routes[route].play(reading(*names))
    dsh.task("--model", MODELS[route], "Go.")
    return [Image.open(io.BytesIO(data)) for data in sent(routes[route].requests[-1])]


def results(dsh):
    return [
        (e["data"].get("error", {}).get("code"), json.dumps(e["data"]["message"])) for e in dsh.events("tool/result")
    ]


@pytest.mark.parametrize("route", ["anthropic", "openai", "gemini", "ollama"])
def test_images_reach_each_protocol_and_the_log_holds_only_their_names(dsh, routes, route):
    quarters().save(dsh.work / "a.png")
    quarters().rotate(180).save(dsh.work / "b.jpg")
    first, second = look(dsh, routes, "a.png", "b.jpg", route=route)
    assert colours(first) == colours(second)[::-1] == [RED, GREEN, BLUE, WHITE]
    dsh.task("--continue", "Again.")
    *_, earlier, later = routes[route].requests
    assert history_of(later).startswith(history_of(earlier))
    log = json.dumps(dsh.events())
    for data in sent(later):
        digest = hashlib.sha256(data).hexdigest()
        path = dsh.home / "attachments/v1/objects" / digest[:2] / digest
        assert path.read_bytes() == data and path.stat().st_mode & 0o777 == 0o600
        assert f"sha256:{digest}" in log and base64.b64encode(data).decode() not in log


def test_every_kind_of_file_keeps_its_picture(dsh, routes):
    later = {"save_all": True, "append_images": [quarters().rotate(180)]}
    kinds = {
        "palette.png": ("P", {}),
        "alpha.png": ("RGBA", {}),
        "progressive.jpg": ("RGB", {"progressive": True}),
        "inks.jpg": ("CMYK", {}),
        "interlaced.gif": ("P", {"interlace": True}),
        "moving.gif": ("RGB", later),
        "lossy.webp": ("RGB", {}),
        "moving.webp": ("RGB", later | {"lossless": True}),
        "misnamed.png": ("RGB", {"format": "JPEG"}),
    }
    for name, (mode, options) in kinds.items():
        quarters().convert(mode).save(dsh.work / name, **options)
    Image.new("I;16", (64, 32), 65535).save(dsh.work / "deep.png")
    *pictures, deep = look(dsh, routes, *kinds, "deep.png")
    assert [(p.size, colours(p)) for p in pictures] == [((64, 32), [RED, GREEN, BLUE, WHITE])] * len(kinds)
    assert colours(deep) == [WHITE] * 4


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
def test_a_photo_is_turned_upright_and_loses_its_metadata(dsh, routes, suffix):
    names = [f"{orientation}.{suffix}" for orientation in range(1, 9)]
    for orientation, name in enumerate(names, 1):
        exif = Image.Exif()
        exif.update({0x0112: orientation, 0x010E: "taken at home"})
        quarters().save(dsh.work / name, exif=exif.tobytes())
    for name, picture in zip(names, look(dsh, routes, *names), strict=True):
        upright = ImageOps.exif_transpose(Image.open(dsh.work / name))
        assert (picture.size, colours(picture)) == (upright.size, colours(upright)), name
    assert not any(b"taken at home" in data for data in sent(routes["anthropic"].requests[-1]))


def test_a_huge_image_is_shrunk_on_entry(dsh, routes):
    quarters(8000, 6000).save(dsh.work / "photo.jpg")
    noise(2100, 2100).save(dsh.work / "noise.png", compress_level=0)
    quarters(2, 9000).save(dsh.work / "strip.png")
    photo, grain, strip = look(dsh, routes, "photo.jpg", "noise.png", "strip.png")
    assert photo.size == (2000, 1500) and colours(photo) == [RED, GREEN, BLUE, WHITE]
    assert grain.width == grain.height > 1000 and strip.size == (1, 2000)
    assert all(len(data) <= 1 << 20 for data in sent(routes["anthropic"].requests[-1]))


def png_that_claims(width, height):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", width, height, 1, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(bytes(1 << 20)))


def test_bad_files_are_refused_with_their_cause(dsh, routes):
    files = {
        "bomb.png": (png_that_claims(16000, 16000), "IMAGE_TOO_MANY_PIXELS"),
        "wide.png": (png_that_claims(900000, 1), "IMAGE_DIMENSION_TOO_LARGE"),
        "heavy.png": (bytes(21 << 20), "IMAGE_TOO_LARGE"),
        "words.png": (b"<svg/>", "UNSUPPORTED_IMAGE_TYPE"),
        "empty.png": (b"", "UNSUPPORTED_IMAGE_TYPE"),
    }
    for kind in ("png", "jpeg", "webp", "gif"):
        noise(99, 99).save(whole := io.BytesIO(), kind)
        files[f"cut.{kind}"] = (whole.getvalue()[:2000], "INVALID_IMAGE")
    for name, (data, _) in files.items():
        (dsh.work / name).write_bytes(data)
    assert look(dsh, routes, *files, "absent.png") == []
    assert [code for code, _ in results(dsh)] == [*(code for _, code in files.values()), "FS_NOT_FOUND"]
    assert all(name in text and "decoder ended" not in text for name, (_, text) in zip(files, results(dsh)))
    assert not (dsh.home / "attachments").exists()


def test_the_decoder_is_sealed_before_it_reads_anything():
    with subprocess.Popen([BINARY.with_name("dsh-image")], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as helper:
        filters = re.compile(r"Seccomp_filters:\s(\d+)")
        helper.stdin.write(b'{"id": 1, "method": "unknown"}\n')
        helper.stdin.flush()
        assert b"UNKNOWN_METHOD" in helper.stdout.readline()
        own, its = (int(filters.search(Path(f"/proc/{pid}/status").read_text())[1]) for pid in ("self", helper.pid))
        helper.kill()
    assert its == own + 1


def test_an_image_that_the_sandbox_hides_cannot_be_read(dsh, routes):
    (dsh.user_home / ".ssh").mkdir()
    quarters().save(dsh.user_home / ".ssh/code.png")
    assert look(dsh, routes, "~/.ssh/code.png") == [] and results(dsh)[0][0].startswith("FS_")


def test_a_model_without_images_is_told_so(dsh, routes):
    quarters().save(dsh.work / "a.png")
    assert look(dsh, routes, "a.png", route="llama.cpp") == []
    assert "llama.cpp/tiny.gguf takes no images" in results(dsh)[0][1]
    (tool,) = (tool for tool in routes["llama.cpp"].last["tools"] if tool["function"]["name"] == "read_image")
    assert len(json.dumps(tool, separators=(",", ":"))) < 450


@pytest.mark.parametrize("model, images", [("deepseek-flash", 1), ("deepseek-v4-pro", 0)])
def test_a_text_only_model_gets_placeholders_and_the_next_gets_the_image(dsh, routes, model, images):
    quarters().save(dsh.work / "a.png")
    look(dsh, routes, "a.png")
    dsh.env["DEEPSEEK_BASE_URL"] = routes["own"].url
    dsh.task("--continue", "--model", f"deepseek-official/{model}", "More.")
    (request,) = routes["own"].requests
    assert len(sent(request)) == images and (b"[Image a.png, 64x32, is left out" in request.body) == (not images)
    dsh.task("--continue", "--model", MODELS["openai"], "More.")
    assert len(sent(routes["openai"].requests[0])) == 1


@pytest.mark.parametrize("route, takes_images", [("anthropic", True), ("vllm", False)])
def test_the_user_is_told_once_if_the_model_cannot_see_a_mentioned_image(dsh, routes, route, takes_images):
    quarters().save(dsh.work / "a.png")
    routes[route].play(shell("true"))
    run = dsh.task("--model", MODELS[route], "What is in @a.png?")
    assert len(sent(routes[route].requests[0])) == takes_images
    assert run.err.count("takes no images") == (not takes_images)
    assert "takes no images" not in dsh.task("--continue", "More.").err


@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_bytes(b"x")])
def test_a_lost_image_is_reported_and_the_session_goes_on(dsh, routes, damage):
    quarters().save(dsh.work / "a.png")
    look(dsh, routes, "a.png")
    damage(*dsh.home.glob("attachments/v1/objects/*/*"))
    assert "a.png is left out" in dsh.task("--continue", "More.").err
    assert b"its stored copy is lost" in routes["anthropic"].requests[-1].body


def test_old_images_are_shed_in_batches(dsh, routes):
    configure(dsh, "anthropic", maxRequestImageBytes=100_000)
    for seed in range(30):
        noise(45, 45, seed).save(dsh.work / f"{seed}.png")
    steps = [reading(f"{seed}.png") for seed in range(30)]
    for step in steps:
        step.thought = "Next."
    server = routes["anthropic"].play(*steps)
    dsh.task("--model", MODELS["anthropic"], "Go.")
    dsh.task("--continue", "Again.")
    assert all(sum(len(base64.b64encode(data)) for data in sent(r)) <= 100_000 for r in server.requests)
    assert Image.open(io.BytesIO(sent(server.requests[-1])[-1])).convert("RGB").tobytes() == noise(45, 45, 29).tobytes()
    counts = [len(sent(request)) for request in server.requests]
    assert 2 <= sum(later < earlier for earlier, later in itertools.pairwise(counts)) <= 4
    assert b"[Image 0.png, 45x45, is left out" in server.requests[-1].body
    assert sum(isinstance(event["surfaceOp"], dict) for event in dsh.events("tool/result")) == 30 - counts[-1]


def test_a_gateway_that_takes_less_gets_fewer_images(dsh, routes):
    for seed in range(8):
        noise(45, 45, seed).save(dsh.work / f"{seed}.png")

    def gateway(request):
        return refusal(413) if len(sent(request)) > 2 else shell("true")

    server = routes["openai"].play(reading(*(f"{seed}.png" for seed in range(8))), *[gateway] * 3)
    assert dsh.task("--model", MODELS["openai"], "Go.").out == "done\n"
    assert [len(sent(request)) for request in server.requests] == [0, 8, 4, 2, 2]
