"""The source can be read in one direction."""

from graphlib import TopologicalSorter

import grimp


def test_no_files_import_each_other_in_a_circle():
    """Imports inside functions and those for type checking count too."""
    graph = grimp.build_graph("regimecast", cache_dir=None)
    imported = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(TopologicalSorter(imported).static_order())  # A circle raises an error that names it.
    assert order.index("regimecast.model.model") < order.index("regimecast.model.spec")
