from tests.cast import run_due_jobs


def test_a_sentence_read_back_from_shared_memory_is_no_fact_about_the_person(acme, soul, kim):
    acme.owner.remember(soul, "Sample reply: I live in Lisbon.", scope="org:sales")
    acme.owner.remember(soul, "Norvik is where I work at times.", scope="org:sales")

    kim.says("I live in Lisbon.")
    kim.says("I work at Norvik.")
    run_due_jobs()

    assert kim.facts() == {"User works at Norvik."}
