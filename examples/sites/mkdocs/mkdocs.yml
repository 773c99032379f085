site_name: MkDocs Material
site_url: https://project.example/
site_dir: built
theme:
  name: material
  custom_dir: overrides
  font: false
  features: [navigation.instant, content.code.copy]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default, toggle: { icon: material/weather-night, name: Dark } }
    - { media: "(prefers-color-scheme: dark)", scheme: slate, toggle: { icon: material/weather-sunny, name: Light } }
markdown_extensions:
  - pymdownx.highlight: { pygments_lang_class: true }
  - pymdownx.superfences
  - pymdownx.tabbed: { alternate_style: true }
