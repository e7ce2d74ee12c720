load_from:
  - python_module:
      module_name: amicus.pipelines.definitions
      location_name: amicus
