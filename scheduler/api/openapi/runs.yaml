tags:
  - {
      name: Runs,
      description: 'A run is one attempt of one shard of a fire, or the record of skipped
        due times.',
    }
paths:
  /runs:
    get:
      operationId: listRuns
      summary: List runs, newest first
      parameters:
        - name: job
          in: query
          schema: { type: integer }
          description: The job's id.
        - name: state
          in: query
          schema:
            type: array
            items: { $ref: '#/components/schemas/RunState' }
          description: A comma-separated list.
          explode: false
        - { $ref: '#/components/parameters/group' }
        - name: executor
          in: query
          schema: { type: string }
        - name: fire
          in: query
          schema: { type: integer }
          description: The attempts and shards of one fire.
        - name: flow
          in: query
          schema: { type: integer }
        - name: from
          in: query
          schema: { $ref: '#/components/schemas/Time' }
          description: Due at or after this time.
        - name: to
          in: query
          schema: { $ref: '#/components/schemas/Time' }
          description: Due before this time.
        - name: key
          in: query
          schema: { type: string }
          description: With `job`, the fires that were triggered with this key. Only the newest can be waiting.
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
                    items: { $ref: '#/components/schemas/Run' }
                  next_cursor: { $ref: '#/components/schemas/Cursor' }
  /runs/bulk:
    post:
      operationId: bulkRuns
      summary: Act on up to 1,000 runs, each on its own
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [action, ids]
              additionalProperties: false
              properties:
                action:
                  type: string
                  enum: [cancel, retry]
                ids:
                  type: array
                  items: { type: integer }
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/BulkResult' }
  /runs/{id}:
    parameters:
      - name: id
        in: path
        schema: { type: integer }
        required: true
    get:
      operationId: getRun
      summary: Read a run
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Run' }
  /runs/{id}/cancel:
    parameters:
      - name: id
        in: path
        schema: { type: integer }
        required: true
    post:
      operationId: cancelRun
      summary: Cancel every unfinished run of this run's fire
      description: For a `lost` run that is `held`, it asks the executor to stop it.
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Run' }
  /runs/{id}/retry:
    parameters:
      - name: id
        in: path
        schema: { type: integer }
        required: true
    post:
      operationId: retryRun
      summary: Run a finished run again
      description:
        A run outside a flow becomes a new fire. A step runs again in its own flow, and then all that
        is downstream of it. A fan-out that failed repeats only its unsuccessful items. The answer is
        409 if the step is unfinished, was skipped for its upstream jobs, or has since been rerun with
        success. It is also 409, `flow_has_no_turn`, while a concurrency leaves the flow no room;
        a rerun of the flow waits for its turn instead.
      responses:
        '202':
          description: The new run.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Run' }
        '429': { $ref: '#/components/responses/BacklogFull' }
  /runs/{id}/release:
    parameters:
      - name: id
        in: path
        schema: { type: integer }
        required: true
    post:
      operationId: releaseRun
      summary: Stop a run that may still be going from counting for overlap
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Run' }
  /runs/{id}/log:
    parameters:
      - name: id
        in: path
        schema: { type: integer }
        required: true
    get:
      operationId: getRunLog
      summary: Read or follow a run's log
      description: A piece never splits a character.
      parameters:
        - name: offset
          in: query
          schema: { type: integer }
          description: In bytes.
        - name: limit
          in: query
          schema: { type: integer }
          description: The most bytes to send. All by default.
        - name: tail
          in: query
          schema: { type: integer }
          description: Start this many bytes before the end.
        - name: follow
          in: query
          schema: { type: boolean }
          description: Keep sending until the run has finished.
      responses:
        '200':
          description: The log.
          headers:
            X-Log-Offset:
              description: Where the body starts.
              schema: { type: integer }
            X-Log-Next-Offset:
              description: Where to read on. Absent when following.
              schema: { type: integer }
            X-Log-Size:
              description: The size so far.
              schema: { type: integer }
            X-Log-Complete:
              description: Whether the run has finished.
              schema: { type: boolean }
          content:
            text/plain:
              schema: { type: string }
components:
  schemas:
    RunState:
      type: string
      enum: [pending, running, succeeded, failed, timed_out, cancelled, lost, skipped]
    Reason:
      type: [string, 'null']
      enum:
        [
          overlap,
          no_slot,
          no_executor,
          backoff,
          misfire,
          folded,
          queue_full,
          overload,
          paused,
          job_changed,
          upstream,
          restored,
          delayed,
          pool,
          expired,
          flows,
          broken,
          maintenance,
          backfill,
          items,
          null,
        ]
      description: Why a run waits or was skipped.
    Usage:
      type: object
      description: What the processes of a run used.
      required: [cpu_time, peak_memory]
      additionalProperties: false
      properties:
        cpu_time: { $ref: '#/components/schemas/Duration' }
        peak_memory: { type: integer, description: In bytes. }
    Run:
      type: object
      required:
        [
          id,
          job,
          job_name,
          group,
          fire,
          flow,
          revision,
          state,
          trigger,
          actor,
          executor,
          attempt,
          shard_index,
          shard_total,
          scheduled_at,
          started_at,
          finished_at,
          exit_code,
          message,
          message_code,
          message_arguments,
          reason,
          route,
          routing,
          routing_code,
          progress,
          count,
          held,
          log_size,
          usage,
        ]
      additionalProperties: false
      properties:
        id: { type: integer }
        job: { type: integer }
        job_name:
          type: [string, 'null']
          description: Null once the job is deleted.
        group: { type: string }
        fire: { type: integer, description: The id of the fire's first run. }
        flow:
          type: [integer, 'null']
          description: A requested fire's flow begins when its run starts, and has the fire's id.
        revision: { type: integer, description: The revision of the job that it ran. }
        state: { $ref: '#/components/schemas/RunState' }
        trigger:
          type: string
          enum: [schedule, manual, flow, backfill, rerun]
        actor:
          type: [string, 'null']
          description: Who triggered it.
        executor:
          type: [string, 'null']
        attempt: { type: integer }
        shard_index: { type: integer, description: 'Its place among the shards or items, from 0.' }
        shard_total: { type: integer, description: How many shards or items there are. }
        scheduled_at: { $ref: '#/components/schemas/Time' }
        started_at:
          oneOf:
            - { $ref: '#/components/schemas/Time' }
            - { type: 'null' }
        finished_at:
          oneOf:
            - { $ref: '#/components/schemas/Time' }
            - { type: 'null' }
        exit_code:
          type: [integer, 'null']
        message: { type: string, description: 'Why it is in its state, in plain words.' }
        message_code: { $ref: '#/components/schemas/MessageCode' }
        message_arguments: { $ref: '#/components/schemas/TextMap' }
        reason: { $ref: '#/components/schemas/Reason' }
        route: { $ref: '#/components/schemas/Route' }
        routing:
          type: [string, 'null']
          description: Why it went to its executor, in plain words.
        routing_code: { $ref: '#/components/schemas/MessageCode' }
        progress:
          type: [integer, 'null']
          description: In percent.
        count:
          {
            type: integer,
            description: 'How many due times a skipped record stands for, and otherwise
              1.',
          }
        held:
          { type: boolean, description: 'Finished here, but perhaps still going, so it counts for
              overlap.' }
        log_size: { type: integer }
        usage:
          oneOf:
            - { $ref: '#/components/schemas/Usage' }
            - { type: 'null' }
          description: Set once a run that is a process has ended.
        last_scheduled_at: { $ref: '#/components/schemas/Time', description: The last due time of a
              skipped stretch. }
        not_before:
          $ref: '#/components/schemas/Time'
          description: The end of a back-off, or when a backfill or a rerun was asked for.
        expires_at:
          $ref: '#/components/schemas/Time'
          description: When it is skipped unless it has started.
        key: { type: string, description: A trigger's key. }
        replaced: { $ref: '#/components/schemas/Replaced' }
        priority: { $ref: '#/components/schemas/Priority', description: A trigger's override. }
        pools:
          type: array
          items: { type: string }
          description: The pools in which it has a slot now.
        params: { type: string, description: A trigger's override. }
        hash_key: { type: string, description: A trigger's override. }
        item: { type: string, description: Its item of a `for_each`. }
        backfill: { type: integer, description: The backfill that it belongs to. }
        inputs:
          $ref: '#/components/schemas/TextMap'
          description: The outputs of upstream jobs, except large ones.
        output: { type: string }
        output_size: { type: integer, description: The bytes of an output too large for `output`. }
        outcome:
          $ref: '#/components/schemas/RunState'
          description: Only in the answer to a trigger with `wait`. The state of its flow, or else of its fire.
