version: "2"
linters:
  default: standard
  enable: [depguard, errorlint, gocritic, misspell, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    misspell:
      mode: restricted
    depguard:
      rules:
        sdk:
          files: ["**/sdk/**", "${base-path}/internal/**", "!$test"]
          deny:
            - {pkg: github.com/headwater/headwater/engine, desc: the SDK stands alone}
            - {pkg: github.com/headwater/headwater/plugins, desc: the SDK stands alone}
            - {pkg: github.com/parquet-go, desc: plugin authors do not pay for Parquet}
            - {pkg: github.com/colinmarc, desc: plugin authors do not pay for HDFS}
        plugins:
          files: ["**/plugins/**", "!$test"]
          deny:
            - {pkg: github.com/headwater/headwater/engine, desc: a plugin imports the SDK alone}
            - {pkg: github.com/headwater/headwater/internal, desc: a bundled plugin uses only what an outsider's can}
        engine:
          files: ["**/engine/**", "!$test"]
          deny:
            - {pkg: github.com/headwater/headwater/plugins, desc: the engine imports no plugin}
            - {pkg: github.com/headwater/headwater/sdk/files, desc: the engine knows no file format}
            - {pkg: github.com/parquet-go, desc: the engine knows no file format}
            - {pkg: github.com/colinmarc, desc: the engine knows no URL scheme}
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
