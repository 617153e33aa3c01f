version: v2
modules:
  - path: proto
lint:
  use:
    - STANDARD
  ignore:
    # The Open Inference Protocol's names are not ours to choose.
    - proto/inference
  ignore_only:
    # Programs that import model.proto get all of the file's messages through it.
    IMPORT_NO_PUBLIC:
      - proto/farpoint/v1/model.proto
