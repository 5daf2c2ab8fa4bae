# The pipeline of docs/pipeline-tutorial.md. Its tasks keep their files in the executor's $WAREHOUSE.
calendars:
  - name: office
    holidays: [2025-01-01, 2025-05-01, 2025-12-25, 2025-12-26, 2026-01-01, 2026-05-01, 2026-12-25, 2027-01-01]

jobs:
  - name: dump
    group: sales
    schedule: { cron: '30 0 * * *', timezone: Europe/Berlin, calendar: office }
    flow_timeout: 4h
    alerts: { late_after: 6h }
    task:
      script: |
        set -e
        mkdir -p "$WAREHOUSE/$ROTA_SCHEDULED_DATE"
        cd "$WAREHOUSE/$ROTA_SCHEDULED_DATE"
        touch north.raw south.raw
        case $ROTA_SCHEDULED_DATE in *-01) touch monthly.raw ;; esac
        ls -- *.raw > "$ROTA_OUTPUT"

  - name: transform
    group: sales
    after: [dump]
    for_each: dump
    max_parallel: 8
    concurrency: 4
    task:
      script: |
        set -e
        cd "$WAREHOUSE/$ROTA_SCHEDULED_DATE"
        if grep -q corrupt "$ROTA_ITEM"; then echo "$ROTA_ITEM is corrupt" >&2; exit 1; fi
        sort "$ROTA_ITEM" >> "${ROTA_ITEM%.raw}.clean"
        echo "$ROTA_SCHEDULED_DATE $ROTA_ITEM" >> ../transformed.log
        echo "${ROTA_ITEM%.raw}" > "$ROTA_OUTPUT"

  - name: join
    group: sales
    after: [transform]
    task:
      interpreter: python3
      script: |
        import json, os
        with open(os.environ["ROTA_INPUTS_FILE"]) as inputs:
            partitions = json.load(inputs)["transform"].split("\n")
        with open(os.environ["ROTA_OUTPUT"], "w") as output:
            output.write(" ".join(sorted(partitions)))

  - name: publish
    group: sales
    after: [join]
    task:
      script: |
        for partition in $(echo "$ROTA_INPUTS" | cut -d '"' -f 4); do
          echo "$ROTA_SCHEDULED_DATE $partition" >> "$WAREHOUSE/published.log"
        done
