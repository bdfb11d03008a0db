# `./dev docs` gathers the pages in build/manual, and builds this.
site_name: Tilework
docs_dir: build/manual
site_dir: build/site
use_directory_urls: false
exclude_docs: |
  docs/site.py
  __pycache__/
hooks: [docs/site.py]
extra_css: [docs/site.css]

validation:
  links: {anchors: warn, unrecognized_links: warn}
  nav: {omitted_files: warn}

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default}
    - {media: "(prefers-color-scheme: dark)", scheme: slate}

markdown_extensions:
  - pymdownx.highlight: {pygments_lang_class: true}
  - pymdownx.superfences
  - toc:
      permalink: true
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            allow_inspection: false
            separate_signature: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

nav:
  - Tilework: README.md
  - Installing: docs/install.md
  - Tutorials:
      - docs/tutorials/triton-race.md
      - docs/tutorials/tflite-to-coreml.md
      - docs/tutorials/shrink-a-wheel.md
  - Kernels:
      - docs/triton.md
      - docs/cutile.md
      - docs/checker.md
      - docs/stand-in.md
      - docs/gpu.md
      - docs/ci.md
  - Models:
      - docs/tflite.md
      - docs/pytorch.md
      - docs/tosa.md
      - docs/coreml.md
  - Binaries:
      - docs/inspect.md
      - docs/size.md
      - docs/prune.md
      - docs/diff.md
      - docs/audit.md
      - docs/occupancy.md
  - Reference:
      - docs/usage.md
      - docs/python.md
      - docs/python-reference.md
      - docs/cpp-api.md
      - docs/basic.md
      - docs/tile-ir.md
      - docs/tosa-reference.md
      - docs/compatibility.md
      - docs/limits.md
      - docs/performance.md
      - docs/glossary.md
      - CHANGELOG.md
  - Contributors:
      - CONTRIBUTING.md
      - docs/architecture.md
