tags:
  - {
      name: Backfills,
      description: 'The due times of a past range, each fired with its whole flow.',
    }
paths:
  /jobs/{id}/backfill:
    parameters:
      - { name: id, in: path, schema: { type: integer }, required: true }
    post:
      operationId: backfillJob
      summary: Fire the due times of a past range, at most 20,000
      description: A range without a due time is refused.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [from, to]
              additionalProperties: false
              properties:
                from: { $ref: '#/components/schemas/RangeEnd' }
                to: { $ref: '#/components/schemas/RangeEnd' }
                concurrency: { $ref: '#/components/schemas/BackfillConcurrency' }
                dry_run: { type: boolean, description: Only list the due times. }
      responses:
        '200':
          description: A dry run.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/BackfillPlan' }
        '202':
          description: The backfill, with `items`.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Backfill' }
        '429': { $ref: '#/components/responses/BacklogFull' }
  /backfills:
    get:
      operationId: listBackfills
      summary: List backfills, newest first
      parameters:
        - { name: job, in: query, schema: { type: integer }, description: The job's id. }
        - { $ref: '#/components/parameters/group' }
        - { $ref: '#/components/parameters/limit' }
        - { $ref: '#/components/parameters/cursor' }
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema:
                type: object
                required: [items, next_cursor]
                additionalProperties: false
                properties:
                  items:
                    type: array
                    items: { $ref: '#/components/schemas/Backfill' }
                  next_cursor: { $ref: '#/components/schemas/Cursor' }
  /backfills/{id}:
    parameters:
      - { name: id, in: path, schema: { type: integer }, required: true }
    get:
      operationId: getBackfill
      summary: Read a backfill, with its progress
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Backfill' }
  /backfills/{id}/dates:
    parameters:
      - { name: id, in: path, schema: { type: integer }, required: true }
    get:
      operationId: listBackfillDates
      summary: List a backfill's dates against the steps of their flows, oldest first
      parameters:
        - { name: state, in: query, schema: { $ref: '#/components/schemas/DateState' } }
        - { $ref: '#/components/parameters/limit' }
        - { $ref: '#/components/parameters/cursor' }
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/BackfillGrid' }
  /backfills/{id}/cancel:
    parameters:
      - { name: id, in: path, schema: { type: integer }, required: true }
    post:
      operationId: cancelBackfill
      summary: Cancel the dates that have not ended
      description: The answer is 409 if the backfill has ended.
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Backfill' }
  /backfills/{id}/rerun:
    parameters:
      - { name: id, in: path, schema: { type: integer }, required: true }
    post:
      operationId: rerunBackfill
      summary: Repair every failed or cancelled date
      description:
        It repeats only what went wrong, under the backfill's concurrency. The answer is 409 if there
        is no such date.
      responses:
        '202':
          description: The backfill, with `rerun`.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Backfill' }
components:
  schemas:
    RangeEnd:
      type: string
      description:
        An RFC 3339 time, or a date such as `2027-03-01`. A date is a whole day in the schedule's zone,
        at either end of the range. A `to` of today ends now.
    BackfillConcurrency:
      type: [integer, 'null']
      minimum: 1
      maximum: 1000
      description:
        How many dates go at once, each with its whole flow. The jobs' own bounds hold too. By default
        it is unbounded, or 1 for a job with `flow_timeout` and no `flow_concurrency`.
    DateState:
      type: string
      enum: [pending, running, succeeded, failed, cancelled]
    BackfillPlan:
      type: object
      required: [dry_run, from, to, timezone, total, times, scheduled_dates]
      additionalProperties: false
      properties:
        dry_run: { type: boolean }
        from: { $ref: '#/components/schemas/Time' }
        to: { $ref: '#/components/schemas/Time' }
        timezone: { type: string, description: The schedule's. }
        total: { type: integer }
        times:
          type: array
          items: { $ref: '#/components/schemas/Time' }
          description: Every due time.
        scheduled_dates:
          type: array
          items: { $ref: '#/components/schemas/Date' }
          description: The date of each in the schedule's zone.
        warnings: { $ref: '#/components/schemas/BackfillWarnings' }
    BackfillWarnings:
      type: array
      items: { $ref: '#/components/schemas/Warning' }
      description: Only in a dry run and on creation, and absent if there are none.
    Backfill:
      type: object
      required:
        [
          id,
          job,
          job_name,
          group,
          from,
          to,
          timezone,
          concurrency,
          actor,
          created_at,
          state,
          total,
          dates,
        ]
      additionalProperties: false
      properties:
        id: { type: integer }
        job: { type: integer }
        job_name: { type: string }
        group: { type: string }
        from: { $ref: '#/components/schemas/Time' }
        to: { $ref: '#/components/schemas/Time' }
        timezone: { type: string, description: The schedule's. }
        concurrency: { $ref: '#/components/schemas/BackfillConcurrency' }
        actor: { type: string, description: Who asked for it. }
        created_at: { $ref: '#/components/schemas/Time' }
        state:
          type: string
          enum: [running, succeeded, failed, cancelled]
        total: { type: integer, description: How many due times it has. }
        dates:
          type: object
          description: How many of them are in each state.
          required: [pending, running, succeeded, failed, cancelled]
          additionalProperties: false
          properties:
            pending: { type: integer }
            running: { type: integer }
            succeeded: { type: integer }
            failed: { type: integer }
            cancelled: { type: integer }
        items:
          type: array
          items: { $ref: '#/components/schemas/Run' }
          description: Only on creation. The first run of each fire.
        next_cursor: { type: 'null', description: Only on creation. }
        rerun:
          { type: integer, description: Only in the answer to a rerun. How many dates it repairs. }
        more_to_rerun:
          { type: boolean, description: With `rerun`. The group had no room for the other dates. }
        warnings: { $ref: '#/components/schemas/BackfillWarnings' }
    BackfillGrid:
      type: object
      required: [steps, items, next_cursor]
      additionalProperties: false
      properties:
        steps:
          type: array
          description:
            This page's columns, upstream first. Of a job that the caller may not see, `job` is null
            and the names are empty.
          items:
            type: object
            required: [job, job_name, group]
            additionalProperties: false
            properties:
              job:
                type: [integer, 'null']
              job_name: { type: string }
              group: { type: string }
        steps_omitted: { type: boolean, description: There are more than the 200 in `steps`. }
        items:
          type: array
          items: { $ref: '#/components/schemas/BackfillDate' }
        next_cursor: { $ref: '#/components/schemas/Cursor' }
    BackfillDate:
      type: object
      required: [scheduled_at, scheduled_date, state, fire, flow, steps]
      additionalProperties: false
      properties:
        scheduled_at: { $ref: '#/components/schemas/Time' }
        scheduled_date: { $ref: '#/components/schemas/Date', description: In the schedule's zone. }
        state: { $ref: '#/components/schemas/DateState' }
        fire: { type: integer }
        flow:
          type: [integer, 'null']
          description: Null until it has started.
        steps:
          type: array
          description: The state of each of the page's `steps`, or null if there is no record of it.
          items:
            oneOf:
              - { $ref: '#/components/schemas/RunState' }
              - { type: 'null' }
