site_name: mlw-jax
strict: true
exclude_docs: "*.py*"
hooks: [docs/gallery.py]
extra_css: [style.css]

theme:
  name: readthedocs
  highlightjs: false

markdown_extensions:
  - pymdownx.highlight: { noclasses: true }
  - pymdownx.superfences

validation:
  omitted_files: warn
  anchors: warn

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_options: { returns_multiple_items: false }
            extensions: [docs/doctests.py]
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            show_bases: false
            show_root_heading: true
            show_source: false

nav:
  - Tutorials:
      - Start here: index.md
      - tutorial.md
  - How-to guides:
      - learners.md
      - targets.md
      - runs.md
      - sweeps.md
      - reports.md
      - walks.md
      - records.md
      - theory.md
      - data.md
      - files.md
      - extending.md
  - Explanation:
      - Gallery of experiments: experiments/README.md
      - open-problems.md
      - table1.md
      - paper.md
      - exactness.md
      - engines.md
      - intervals.md
      - performance.md
      - architecture.md
  - Reference:
      - glossary.md
      - api.md
      - command-line.md
      - results.md
      - formats.md
      - limits.md
