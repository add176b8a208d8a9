import bz2
import csv
import gzip
import json
import lzma
import shutil
from contextlib import suppress
from itertools import pairwise

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from cognival.core.errors import CognivalError
from cognival.evaluations.forced_choice import choosing
from cognival.evaluations.forced_choice.items import read_items
from cognival.evaluations.forced_choice.score_files import read_scores
from cognival.evaluations.workspace import Workspace
from cognival.models.language.answerer import Answerer

VLM = "HuggingFaceTB/SmolVLM-256M-Instruct"
PAIRS = [
    ("red.png", "a red circle", "a blue circle"),
    ("red.png", "a red circle on white", "a red square on white"),
    ("blue.png", " a blue square\n", "a green square"),
]
PROMPT = (
    "What is a suitable caption for this image?\nA. {}\nB. {}\n"
    "Answer with the option's letter from the given choices directly."
)


def save_items(path, pairs):
    fields = ("filename", "caption", "negative_caption")
    path.parent.mkdir(exist_ok=True)
    path.write_text(
        json.dumps({str(n): dict(zip(fields, pair, strict=True)) for n, pair in enumerate(pairs)})
    )
    return path


def rows_of(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def items(tmp_path):
    return save_items(tmp_path / "items" / "replace-att.json", PAIRS)


@pytest.fixture
def images(tmp_path):
    for colour, shape in [("red", "ellipse"), ("blue", "rectangle")]:
        picture = Image.new("RGB", (256, 256), "white")
        getattr(ImageDraw.Draw(picture), shape)((40, 40, 216, 216), fill=colour)
        picture.save(tmp_path / f"{colour}.png")
    return tmp_path


@pytest.fixture
def task(cli):
    def run(name, **parameters):
        return cli(["task", name, "format=json", *(f"{key}={value}" for key, value in parameters.items())])

    return run


@pytest.fixture
def records(task, items, tmp_path):
    def run(model, **parameters):
        (row,) = task(
            "forced-choice", items=items, model=f"hf:{model}", output=tmp_path / "out", **parameters
        ).json
        return row, [json.loads(line) for line in next(tmp_path.glob("out/*.jsonl")).read_text().splitlines()]

    return run


@pytest.mark.parametrize(("ending", "packer"), [(".gz", gzip), (".bz2", bz2), (".xz", lzma)])
@pytest.mark.parametrize("kind", [".json", ".csv"])
def test_compressed_items_are_read_and_named_like_plain_ones(items, tmp_path, kind, ending, packer):
    plain, packed = items.with_suffix(kind), tmp_path / "packed" / f"{items.stem}{kind}{ending}"
    if kind == ".csv":
        plain.write_text("filename,caption,negative_caption\nred.png,a red circle,a blue circle\n")
    packed.parent.mkdir()
    packed.write_bytes(packer.compress(plain.read_bytes()))
    assert read_items(packed) == read_items(packed.parent) == read_items(plain)
    assert (
        Workspace(tmp_path, tmp_path, tmp_path, None, None).data(packed, "forced-choice").name
        == "replace-att"
    )


def test_blind_scores_equal_the_stored_ones(shared, task, tmp_path):
    folder = shared / "tasks" / "forced-choice"
    model = "hf:distilbert/distilgpt2"
    (row,) = task(
        "forced-choice", items=folder / "sugarcrepe", model=model, num_samples=6, output=tmp_path
    ).json
    assert row["kind"] == "text-bias probe"
    ours = {(line["partition"], line["id"]): line for line in rows_of(next(tmp_path.glob("*.csv")))}
    stored = [
        line
        for line in rows_of(folder / "distilgpt2_blind_scores.csv")
        if (line["partition"], line["id"]) in ours
    ]
    assert len(stored) == 18
    for line in stored:
        for column in ("score_pos", "score_neg"):
            assert float(ours[line["partition"], line["id"]][column]) == pytest.approx(
                float(line[column]), abs=1e-3
            )


def test_stored_scores_give_the_reference_counts(shared, task, tmp_path):
    folder = shared / "tasks" / "forced-choice"
    (tmp_path / "replace").mkdir()
    for path in folder.glob("sugarcrepe/replace_*"):
        (tmp_path / "replace" / path.name).symlink_to(path)
    scores = folder / "distilgpt2_blind_scores.csv"
    (row,) = task("forced-choice", items=tmp_path / "replace", scores=scores, num_samples=60).json
    assert [round(part["accuracy"] * 60) for part in row["partitions"]] == [37, 32, 36]


def test_partitions_count_alike_and_an_image_is_one_observation(task, tmp_path):
    save_items(tmp_path / "set" / "large.json", [(f"{n // 5}.png", "a b", "a b c") for n in range(20)])
    save_items(tmp_path / "set" / "small.json", [("0.png", "a b", "a c"), ("9.png", "a b c", "a b")])
    lines = [f"large,{n},{int(n < 15)},0" for n in range(20)] + ["Small,0.0,0,1", "small,1,2,2"]
    (tmp_path / "theirs.csv").write_text("\n".join(["partition,id,score_pos,score_neg", *lines]))
    (row,) = task("forced-choice", items=tmp_path / "set", scores=tmp_path / "theirs.csv").json
    assert (row["accuracy"], row["shorter_text"], row["groups"]) == pytest.approx((0.375, 0.625, 5))
    # A t-test on the four images' means: 1, 1, 1 and 0.
    assert row["partitions"][0]["p_value"] == pytest.approx(0.19550, abs=1e-5)


def test_a_real_model_chooses_the_caption_of_drawn_pictures(records, images):
    row, trials = records(VLM, images=images, split_images=False, num_samples=1)
    assert row["kind"] == "image-text"
    assert [(trial["correct_option"], trial["accuracy"]) for trial in trials] == [("A", 1), ("B", 1)]

    processor = transformers.AutoProcessor.from_pretrained(VLM, do_image_splitting=False)
    model = transformers.AutoModelForImageTextToText.from_pretrained(VLM, dtype=torch.float32)
    text = f"<|im_start|>User:<image>{trials[1]['prompt']}<end_of_utterance>\nAssistant: Answer:"
    with torch.no_grad():
        inputs = processor(text=text, images=Image.open(images / "red.png"), return_tensors="pt")
        plain = model(**inputs).logits[0, -1].log_softmax(0)[processor.tokenizer.encode(" B A")]
    assert list(trials[1]["scores"].values()) == pytest.approx(plain.tolist(), abs=1e-3)


@pytest.mark.parametrize(
    "option", [{"select_by": "generate", "num_samples": 1}, {"form": "caption", "num_samples": 1}]
)
def test_a_real_model_in_the_other_modes(option, records, images):
    assert records(VLM, images=images, split_images=False, **option)[0]["accuracy"] == 1


@pytest.mark.parametrize("form", ["letter", "caption"])
def test_an_encoder_decoder_is_scored_by_its_loss(form, tiny_model, records):
    folder = tiny_model("t5")
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder).requires_grad_(False)
    for trial in records(folder, form=form)[1]:
        letters = ["A", "B"] if trial["correct_option"] == "A" else ["B", "A"]
        answers = letters if form == "letter" else [text.strip() for text in trial["scores"]]
        prompt = tokenizer(trial["prompt"], return_tensors="pt")
        losses = [model(**prompt, labels=torch.tensor([tokenizer.encode(answer)])).loss for answer in answers]
        assert list(trial["scores"].values()) == pytest.approx([-float(loss) for loss in losses], abs=1e-4)


def scripted(folder, script):
    """Save a model that, after the prompt's last token, writes each token of the script in turn."""
    tokenizer = transformers.AutoTokenizer.from_pretrained("distilbert/distilgpt2")
    sizes = {"n_embd": 16, "n_layer": 1, "n_head": 1, "n_positions": 128, "tie_word_embeddings": False}
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes)).requires_grad_(False)
    for weights in model.parameters():
        weights.zero_()
    model.transformer.ln_f.weight += 1
    tokens = tokenizer.encode("." + script)
    for place, (token, following) in enumerate(pairwise(tokens)):
        model.transformer.wte.weight[token, place] = 1
        model.lm_head.weight[following, place] = 5
    model.lm_head.weight[tokenizer.encode(" A"), 0] = 1  # As a first word, A is likelier than B.
    for part in (model, tokenizer):
        part.save_pretrained(folder)
    return folder


@pytest.mark.parametrize(
    ("script", "letter"),
    [(" Answer: B", "B"), (" The correct answer is B", "B"), ("\n(B", "B"), (" B", "B"), (" No idea!", "A")],
)
def test_letters_are_scored_where_the_model_gives_them(script, letter, records, tmp_path):
    row, trials = records(scripted(tmp_path / "model", script), form="letter")
    assert trials[-1]["prompt"] == PROMPT.format("a green square", "a blue square")
    assert {trial["correct_option"] for trial in trials if trial["accuracy"]} == {letter}
    assert any("gave no letter in 6 trials" in note for note in row["notes"]) == (letter == "A")


def test_a_dual_encoder_is_scored_by_its_cosines(records, images, tmp_path):
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    text = sizes | {"vocab_size": 30522, "eos_token_id": 102, "bos_token_id": 101}
    model = transformers.CLIPModel(transformers.CLIPConfig(text_config=text, vision_config=sizes)).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
    processor = transformers.CLIPProcessor(transformers.CLIPImageProcessorPil(), tokenizer)
    for part in (model, processor):
        part.save_pretrained(tmp_path / "clip")
    _, trials = records(tmp_path / "clip", images=images)
    for trial, (name, *texts) in zip(trials, PAIRS, strict=True):
        inputs = processor(
            text=texts,
            images=Image.open(images / name),
            return_tensors="pt",
            padding="max_length",
            max_length=20,
        )
        wanted = model(**inputs).logits_per_image[0] / model.logit_scale.exp()
        assert list(trial["scores"].values()) == pytest.approx(wanted.tolist(), abs=1e-5)


@pytest.mark.parametrize(
    ("text", "letter"),
    [
        ("B", "B"),
        ("a.", "A"),
        ("(A) A red circle", "A"),
        ("Answer: B.", "B"),
        ("The correct answer is A", "A"),
        ("A blue square", "B"),
        ("B a blue square", "B"),
        ("A picture of", None),
        ("Both", None),
        ("", None),
    ],
)
def test_written_answers(text, letter):
    assert choosing.chosen_letter(text, ["A red circle", "A blue square."]) == letter


def test_an_interrupted_run_resumes(tiny_model, task, items, monkeypatch):
    asked, plain = [], Answerer.log_likelihoods

    def interrupted(self, prompts, answers, image):
        asked.append(answers)
        if len(asked) == 2:
            raise CognivalError("stopped")
        return plain(self, prompts, answers, image)

    monkeypatch.setattr(choosing, "ITEMS_AT_ONCE", 1)
    monkeypatch.setattr(Answerer, "log_likelihoods", interrupted)
    statuses = [task("forced-choice", items=items, model=f"hf:{tiny_model('gpt2')}").status for _ in range(3)]
    assert statuses == [1, 0, 0]
    assert len(asked) == 4 and asked[1] == asked[2]


def test_what_a_model_cannot_take_names_the_item(tiny_model, task, items, images):
    def error(**parameters):
        outcome = task("forced-choice", items=items, model=f"hf:{tiny_model('gpt2')}", **parameters)
        assert outcome.status
        return outcome.err

    assert "reads no images" in error(images=images)
    (images / "blue.png").unlink()
    assert "Item replace_att/2: its image blue.png is not in" in error(images=images)
    for negative, message in [("long " * 40, "it has 41 tokens"), ("a <|endoftext|>", "for a command")]:
        save_items(items, [PAIRS[0], ("red.png", "a dog", negative)])
        assert "Item replace_att/1: " in error() and message in error()


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("0,1,2\n1,1,2", "no row for the item replace_att/2"),
        ("0,1,2\n1,,2\n2,1,2", "line 3: replace_att/1 needs finite scores"),
        ("0,1,2\n1,1,2\n1,1,2", "line 4: the item replace_att/1 has a row already"),
    ],
)
def test_a_malformed_score_file_names_the_item(lines, message, items, tmp_path):
    (tmp_path / "bad.csv").write_text(f"id,score_pos,score_neg\n{lines}\n")
    with pytest.raises(CognivalError, match=message):
        read_scores(tmp_path / "bad.csv", read_items(items))


@pytest.mark.parametrize("negative", [None, 3, " "])
def test_a_malformed_item_is_named(negative, items):
    with pytest.raises(CognivalError, match="item 1: "):
        read_items(save_items(items, [PAIRS[0], ("red.png", "a dog", negative)]))


@given(
    st.lists(
        st.lists(st.sampled_from(["", "0", "1", "-1,5", "x", '"', "nan"]), min_size=5, max_size=6), max_size=4
    )
)
def test_any_table_gives_a_result_or_a_clear_error(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text("\n".join(["id;image;orig_pos;new_neg_0;diff_scores_0", *map(";".join, rows)]))
    with suppress(CognivalError):
        assert set(read_scores(path, read_items(path)).credit) <= {0, 1}


def test_negatives_are_sampled_checked_and_given_up_on(tiny_model, task, items, tmp_path, monkeypatch):
    def sample(self, prompt, tokens, count, seed):
        assert "one attribute" in prompt
        if "Caption: a red circle\n" in prompt:
            return [
                "A red circle.",
                "a pink circle\nCaption: more",
                "A PINK circle",
                "the same",
                "a grey circle",
            ]
        return ["the same"]

    def verdicts(self, prompts, answers):
        return np.array([[0, 1] if "the same" in p or "green" in p else [1, 0] for p in prompts]), None

    monkeypatch.setattr(Answerer, "sample", sample)
    monkeypatch.setattr(Answerer, "log_likelihoods", verdicts)
    common = {"items": items, "model": f"hf:{tiny_model('gpt2')}"}
    assert "2 got none" in task("negatives-generate", output=tmp_path / "new", candidates=3, **common).err
    made = [(item.id, item.negative_caption) for item in read_items(tmp_path / "new")]
    assert made == [("0#0", "a pink circle"), ("0#1", "a grey circle")]
    assert "1 of 3" in task("negatives-check", output=tmp_path / "checked", **common).err
    assert [item.id for item in read_items(tmp_path / "checked")] == ["0", "1"]
    assert "being read" in task("negatives-check", output=items.parent, **common).err


def test_sampling_depends_only_on_the_item_and_the_seed(tiny_model, task, items, tmp_path, home):
    common = {
        "items": items,
        "model": f"hf:{tiny_model('gpt2', n_positions=256)}",
        "check": False,
        "candidates": 1,
    }
    made = []
    for name, more in [
        ("a", {"num_samples": 1}),
        ("b", {"num_samples": 1}),
        ("c", {"num_samples": 1, "seed": 1}),
    ]:
        assert task("negatives-generate", output=tmp_path / name, **common, **more).status == 0
        made.append(read_items(tmp_path / name))
        shutil.rmtree(home.cache)
    assert made[0] == made[1] != made[2]


def test_the_hardest_are_selected_combined_and_left_out(task, tmp_path):
    for name, gaps in [("one", "0.5,0.5,-1"), ("two", "-3,0.1,0.2")]:
        header = "partition,orig_ind,image,orig_pos,new_neg_0,new_neg_1,new_neg_2"
        header += ",diff_scores_0,diff_scores_1,diff_scores_2"
        (tmp_path / f"{name}.csv").write_text(f"{header}\nobj,7,a.png,dog,cat,cow,pig,{gaps}\n")

    def made(step, folder, **parameters):
        assert task(f"negatives-{step}", output=tmp_path / "sets" / folder, **parameters).status == 0
        return [item.negative_caption for item in read_items(tmp_path / "sets" / folder)]

    one, two = tmp_path / "one.csv", tmp_path / "two.csv"
    assert made("select", "a", items=one, scores=one) == ["cat"]
    assert made("select", "b", items=one, scores=two, k=2) == ["pig", "cow"]
    assert made("select", "c", items=one, scores=f"{one},{two}") == ["cow"]
    assert [item.negative_caption for item in read_items(tmp_path / "sets/b/selection.csv")] == ["pig", "cow"]
    sets = ",".join(str(tmp_path / "sets" / name) for name in "abc")
    assert made("combine", "all", sets=sets) == ["cat", "pig", "cow"]
    assert made("combine", "fair", sets=sets, leave_out="two") == ["cat"]
    assert "biased low" in task("forced-choice", items=tmp_path / "sets" / "all", scores=one).err


def test_mistakes_are_broken_down_by_model_made_labels(tiny_model, task, items, tmp_path, monkeypatch):
    def likelihoods(self, prompts, answers):
        assert "- shape: round or not" in prompts[0] and answers[0] == ["colour", "shape"]
        return np.array([[0, 1] if "on white" in prompt else [1, 0] for prompt in prompts]), None

    monkeypatch.setattr(Answerer, "log_likelihoods", likelihoods)
    (tmp_path / "kinds.txt").write_text("colour\n\n- shape: round or not\n")
    (tmp_path / "theirs.csv").write_text("id,credit\n0,1\n1,0\n2,0.5\n")
    files = {"scores": tmp_path / "theirs.csv", "taxonomy": tmp_path / "kinds.txt"}
    (row,) = task("error-taxonomy", items=items, model=f"hf:{tiny_model('gpt2')}", **files).json
    assert {part["category"]: part["mistake_rate"] for part in row["categories"]} == {
        "colour": 0.25,
        "shape": 1,
    }
    assert row["labels"].startswith("model-labelled")
