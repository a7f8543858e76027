from helpdesk.answers import answer, excerpt
from helpdesk.library import Library
from helpdesk.words import terms


def small_library():
    library = Library()
    library.add("Printing", "Open the invoice. Press print to get a copy")
    library.add("Refunds", "Refunds take a week. An invoice is needed")
    return library


def test_terms_are_stems_without_stop_words():
    assert terms("How is printing billed? It uses 2 pages") == ["print", "bill", "use", "2", "pag"]


def test_the_best_match_comes_first():
    assert small_library().search("refund my invoice") == ["Refunds", "Printing"]


def test_an_article_can_be_replaced():
    library = small_library()
    assert library.search("week") == ["Refunds"]
    library.add("Refunds", "Refunds are instant")
    assert library.search("week") == []


def test_the_excerpt_is_the_closest_sentence():
    assert excerpt("Open it. Press print. Close it", "printing") == "Press print"


def test_an_answer_names_its_articles():
    assert answer(small_library(), "a copy") == "Printing: Press print to get a copy"
    assert answer(small_library(), "the weather") == "No article matches."
