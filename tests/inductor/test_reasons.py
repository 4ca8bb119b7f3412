"""The notice of a long torch.compile names the function and torch's reason."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab import stacks
from triton_winfix.patches.inductor import reasons


def program():
    import io
    import json
    import sys
    import time

    import torch
    import torch._inductor.config

    from triton_winfix import notices

    class Terminal(io.StringIO):
        def isatty(self):
            return True

    def notices_of(action):
        """Each wait is due at once, and only once."""
        time.sleep(0.1)
        notices._start_afresh()
        sys.stderr = Terminal()
        try:
            action()
            return "".join(line for line in sys.stderr.getvalue().splitlines() if "is compiling" in line)
        finally:
            sys.stderr = sys.__stderr__

    def denoise(x, steps=1):
        return x @ x.T if steps == 1 else x.T @ x

    def wrapper_frames():
        seen = []
        sys.setprofile(lambda frame, *_: seen.append(frame.f_code.co_filename))
        compiled(x)
        sys.setprofile(None)
        return [path for path in seen if "triton_winfix" in path]

    def compile_afresh(**settings):
        torch._dynamo.reset()
        with torch._inductor.config.patch(settings):
            torch.compile(denoise)(x)

    notices.FIRST_AFTER_SECONDS, notices._GROWTH = 0.001, 1e6
    compiled, x = torch.compile(denoise, dynamic=False), torch.ones(8, 4)
    said = {
        "first": notices_of(lambda: compiled(x)),
        "size": notices_of(lambda: compiled(torch.ones(16, 4))),
        "value": notices_of(lambda: compiled(torch.ones(16, 4), 2)),
        "prompt": notices_of(lambda: compiled(torch.ones(16, 4), "Ada Quill"))
        + notices_of(lambda: compiled(torch.ones(16, 4), "Bo")),
        "call": notices_of(lambda: compiled(x)) + "".join(wrapper_frames()),
        "hit": notices_of(compile_afresh),
        "off": notices_of(lambda: compile_afresh(force_disable_caches=True)),
        "bypass": notices_of(lambda: compile_afresh(post_grad_custom_post_pass=lambda graph: None)),
    }
    loss = torch.compile(denoise, dynamic=False)(torch.ones(3, 5, requires_grad=True)).sum()
    said["backward"] = notices_of(loss.backward)
    notices._start_afresh()
    compiled(torch.ones(32, 4))
    print(json.dumps(said))


@pytest.mark.windows
@pytest.mark.parametrize("torch", [stacks.EVERYDAY_TORCH, "2.6", "2.9", "2.16"])
@pytest.mark.slow(keep=1)
def test_each_kind_of_wait_gets_its_reason(machine, torch):
    machine.env["TRITON_WINFIX_DISABLE"] = "inductor-no-cxx"  # it would compile the backward pass at once
    run = machine.use(stacks.with_torch(torch)).shim(program, prelude="import triton_winfix").ok()
    said = json.loads(run.printed[-1])
    assert "is compiling denoise (program" in said["first"]
    assert "It is the first time with this cache. The result will be kept, but in a temporary folder" in said["first"]
    assert "a size of x has changed from 8 to 16" in said["size"]
    assert "dynamic=True" in said["size"]
    assert "steps" in said["value"]
    assert "steps has changed" in said["prompt"]
    assert "Quill" not in said["prompt"]
    assert said["call"] == ""
    assert "as at every start" in said["hit"]
    assert "first time" not in said["hit"]
    assert "cannot be kept, because TORCHINDUCTOR_FORCE_DISABLE_CACHES" in said["off"]
    assert "cannot be kept until the program avoids this: Unsupported post grad custom pass" in said["bypass"]
    assert "the backward pass of denoise" in said["backward"]
    assert "is compiling" not in run.stderr  # a pipe


@pytest.mark.parametrize(
    ("failure", "words"),
    [
        (
            "0/1: tensor 'L['x']' size mismatch at index 2. expected 60, actual 90",
            "a size of x has changed from 60 to 90",
        ),
        ("0/0: self.scale == 0.25        # return x * self.scale  # a.py:3 in f", "self.scale is no longer 0.25."),
        ("0/0: mode == 'a'", "mode has changed. To avoid that, keep it the same."),
        ("0/0: L['masks'][2] is None", "masks[2] is no longer None. To avoid that, keep it the same."),
        ("0/0: tensor 'x' size mismatch at index 0. expected 1, actual 5", "keep to one size."),
        ("0/0: tensor 'x' dtype mismatch. expected Float, actual Half", "the dtype of x has changed"),
        ("0/0: ___check_type_id(self.norm, 94)", "self.norm has changed"),
        ("0/0: GLOBAL_STATE changed: grad_mode ", "torch's grad_mode has changed."),
        ("0/0: 2 <= x.size()[0]\nUser stack trace:", "TORCH_LOGS=recompiles"),
    ],
)
def test_a_failed_guard_is_described_in_plain_words(failure, words):
    assert words in reasons.describe_change(failure)


@given(
    st.lists(st.sampled_from([*"'\"\\\n#[](),. ", "L['", "']", " == 5", " is None", "' dtype mismatch"]), max_size=4),
    st.data(),
)
def test_no_string_of_the_programs_gets_into_a_notice(marks, data):
    text = "".join(data.draw(st.permutations([*marks, "Quill"])))
    guards = (
        "prompt == {}",
        "L['texts'][{}] == 3",
        "tensor 'd[{}]' dtype mismatch",
        "not ___dict_contains({}, d)",
        "{} in d",
    )
    for guard in guards:
        assert "Quill" not in reasons.describe_change("0/0: " + guard.format(repr(text)))
