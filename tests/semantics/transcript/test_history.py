"""Each message appears once, whatever an application does to the history in its prompts."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agenttop.semantics.interpret import interpret
from agenttop.semantics.transcript.transcribe import transcribe
from tests.support import agent, group_traces, tool
from tests.talking import asks, assistant, exchange, result, said, turn, turn_root, user

RULES = said("system", "Be kind.")


def entries(*turns):
    return transcribe(map(interpret, group_traces(span for spans in turns for span in spans)))


def spoken(*turns):
    return [[(entry.role, entry.text) for entry in added if entry.role != "system"] for added in entries(*turns)]


def pasted(past):
    return "".join(f"{message['role'].title()}: {message['content']}\n" for message in past)


def summarised(role, kept):
    def prompt(past, new):
        summary = [said(role, f"Summary of {len(past)} messages: orders.")] if len(past) > kept else []
        return [RULES, *summary, *past[max(len(past) - kept, 0) :], user(new)]

    return prompt


PROMPTS = {
    "whole": lambda past, new: [RULES, *past, user(new)],
    "kept by the server": lambda past, new: [RULES, user(new)],
    "last turn": lambda past, new: [RULES, *past[-2:], user(new)],
    "last three messages": lambda past, new: [RULES, *past[-3:], user(new)],
    "first and last turn": lambda past, new: [*past[:2], *past[2:][-2:], user(new)],
    "questions only": lambda past, new: [*past[::2], user(new)],
    "summary from the user": summarised("user", 0),
    "summary from the user, then a turn": summarised("user", 2),
    "summary from the assistant": summarised("assistant", 0),
    "summary from the system": summarised("system", 2),
    "shortened": lambda past, new: [*(said(m["role"], m["content"][:2] + "…") for m in past), user(new)],
    "stamped": lambda past, new: [*(said(m["role"], f"[{len(past)}:00] {m['content']}") for m in past), user(new)],
    "as parts": lambda past, new: [*(said(m["role"], [{"text": m["content"] + " "}]) for m in past), user(new)],
    "all in the user's role": lambda past, new: [*(user(pasted([m])) for m in past), user(new)],
    "pasted into the question": lambda past, new: [user(f"History:\n{pasted(past)}\nUser: {new}" if past else new)],
    "pasted after it": lambda past, new: [user(f"{new}\n<history>\n{pasted(past)}</history>" if past else new)],
    "pasted into the rules": lambda past, new: [said("system", f"Be kind.\n{pasted(past)}"), user(new)],
}
QUESTIONS = st.sampled_from(["yes", "Where is order 7?", "Where is order 8?", "👍", "No.\nCancel it."])
ANSWERS = st.sampled_from(["Are you sure?", "It has shipped.", "Done"])


@pytest.mark.parametrize("style", PROMPTS)
@settings(max_examples=20)
@given(st.lists(st.tuples(QUESTIONS, ANSWERS), min_size=1, max_size=5))
def test_each_turn_adds_its_question_and_its_answer(style, dialogue):
    past, turns = [], []
    for number, (question, answer) in enumerate(dialogue):
        turns.append(turn(number, PROMPTS[style](past, question), answer))
        past = [*past, user(question), assistant(answer)]

    assert spoken(*turns) == [[("user", question), ("assistant", answer)] for question, answer in dialogue]


def test_instructions_appear_once_and_again_when_they_change():
    texts = ["Be kind.", "Be kind.", "Be firm."]
    added = entries(*(turn(at, [said("system", text), user("Hi")], "Hello") for at, text in enumerate(texts)))

    assert [[entry.text for entry in new if entry.role == "system"] for new in added] == [
        ["Be kind."],
        [],
        ["Be firm."],
    ]


def test_a_summary_is_shown_once_and_not_as_the_users_words():
    summary = user("Summary so far: the user greeted us.")
    added = entries(
        turn(0, [user("Hi")], "Hello"),
        turn(1, [summary, user("Help")], "With what?"),
        turn(2, [summary, user("Help"), assistant("With what?"), user("Tax")], "No"),
    )

    assert [[entry.role for entry in new] for new in added[1:]] == [
        ["system", "user", "assistant"],
        ["user", "assistant"],
    ]


def test_a_question_left_unanswered_is_not_repeated_unless_the_user_repeats_it():
    start = [user("Hi"), assistant("Hello")]
    turns = (
        turn(0, start[:1], "Hello"),
        turn(1, [*start, user("Help")], None, error="429"),
        turn(2, [*start, user("Help"), user("Help")], None, error="429"),
        turn(3, [*start, user("Help"), user("Help"), user("Anyone?")], "Sorry"),
    )

    assert [added[:-1] for added in spoken(*turns)[1:]] == [
        [("user", "Help")],
        [("user", "Help")],
        [("user", "Anyone?")],
    ]


def test_a_retry_and_a_second_model_do_not_repeat_the_question():
    root, prompt = turn_root(0), [user("Help")]
    spans = [
        root,
        exchange(0, root, [said("system", "Classify."), *prompt], assistant("billing")),
        exchange(200, root, prompt, None, error="429"),
        exchange(400, root, prompt, assistant("Gladly")),
    ]

    assert spoken(spans) == [[("user", "Help"), ("assistant", "billing"), ("assistant", None), ("assistant", "Gladly")]]


@pytest.mark.parametrize("keeps_history", [True, False])
def test_the_same_words_twice_in_one_trace(keeps_history):
    root = turn_root(0)
    runs = [root, root] if keeps_history else [agent("clerk", at, at + 150, root) for at in (0, 200)]
    past = [user("yes"), assistant("Sure?")] if keeps_history else []
    calls = exchange(0, runs[0], [user("yes")], assistant("Sure?")), exchange(200, runs[1], [*past, user("yes")], None)

    assert [text for role, text in spoken([root, *runs, *calls])[0] if role == "user"] == ["yes", "yes"]


def test_quoting_an_answer_is_not_pasted_history():
    quote = "You said:\nIt has shipped.\nThat is wrong."

    assert spoken(turn(0, [user("Where?")], "It has shipped."), turn(1, [user(quote)], "Sorry"))[1][0] == (
        "user",
        quote,
    )


def test_turns_that_are_not_at_hand_come_from_the_history():
    one = [user("Hi"), asks("look", {"id": 7}), result("found"), assistant("Hello")]
    two, three = [user("Help"), assistant("With what?")], [user("Tax"), assistant("Which year?")]
    added = entries(turn(1, [*one, two[0]], "With what?"), turn(3, [*one, *two, *three, user("2026")], "No"))

    assert [[entry.text for entry in new if entry.earlier] for new in added] == [
        ["Hi", "found", "Hello"],
        ["Tax", "Which year?"],
    ]


def test_an_answer_that_only_the_next_prompt_holds_goes_to_its_own_turn():
    turns = turn(0, [user("Hi")], None), turn(1, [user("Hi"), assistant("Hello"), user("Bye")], None)

    assert spoken(*turns) == [[("user", "Hi"), ("assistant", "Hello")], [("user", "Bye"), ("assistant", None)]]


def test_a_prompt_cut_by_a_size_limit_gives_its_whole_messages_once():
    second = json.dumps([user("Hi"), assistant("Hello"), user("Help"), user("A very long attachment")])[:-12]
    third = json.dumps([user("Hi"), assistant("Hello there")])[:-8]

    assert spoken(turn(0, [user("Hi")], "Hello"), turn(1, second, "Yes"), turn(2, third, "No"))[1:] == [
        [("user", "Help"), ("assistant", "Yes")],
        [("assistant", "No")],
    ]


@pytest.mark.parametrize("handed_back", ["Observation: rain", "The tool returned rain."])
def test_a_result_in_the_users_role_is_not_the_user(handed_back):
    root, prompt, thought = turn_root(0), [user("Weather?")], assistant("Action: weather")
    spans = [
        root,
        exchange(0, root, prompt, thought),
        tool("weather", 100, 200, root, result="rain"),
        exchange(200, root, [*prompt, thought, user(handed_back)], assistant("Wet")),
    ]

    assert [role for role, _ in spoken(spans)[0]] == ["user", "assistant", "tool", "assistant"]


def test_a_question_followed_by_tools_that_the_application_ran_is_new():
    prompt = [assistant("Hello"), user("Weather?"), asks("retrieve", {}), result("rain")]

    assert spoken(turn(0, [user("Hi")], "Hello"), turn(1, prompt, "Wet"))[1] == [
        ("user", "Weather?"),
        ("assistant", "Wet"),
    ]


def test_a_prefilled_answer_does_not_hide_the_question():
    assert spoken(turn(0, [user("As JSON"), assistant("{")], '"a": 1}')) == [
        [("user", "As JSON"), ("assistant", '"a": 1}')]
    ]


def test_thinking_is_kept_apart_from_the_answer():
    root = turn_root(0)
    output = said("assistant", [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "Yes"}])
    answer = entries([root, exchange(0, root, [user("Well?")], output)])[0][-1]

    assert (answer.thinking, answer.text) == ("Hm.", "Yes")
