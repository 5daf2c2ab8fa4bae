tags:
  - { name: Flows, description: A fire of a job and everything downstream of it. }
paths:
  /flows:
    get:
      operationId: listFlows
      summary: List flows, newest first
      parameters:
        - name: job
          in: query
          schema: { type: integer }
          description: The job that started it.
        - { $ref: '#/components/parameters/group' }
        - name: state
          in: query
          schema:
            type: string
            enum: [running, succeeded, failed, cancelled]
        - name: backfill
          in: query
          schema: { type: integer }
          description: The backfill's id.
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
                    items: { $ref: '#/components/schemas/Flow' }
                  next_cursor: { $ref: '#/components/schemas/Cursor' }
  /flows/{id}:
    parameters:
      - name: id
        in: path
        schema: { type: integer }
        required: true
    get:
      operationId: getFlow
      summary: Read a flow as a graph
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/FlowGraph' }
  /flows/{id}/cancel:
    parameters:
      - name: id
        in: path
        schema: { type: integer }
        required: true
    post:
      operationId: cancelFlow
      summary: Cancel a flow
      description: It needs an operator of the group of every step.
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/FlowGraph' }
  /flows/{id}/rerun:
    parameters:
      - name: id
        in: path
        schema: { type: integer }
        required: true
    post:
      operationId: rerunFlow
      summary: Run a flow again from the steps that failed
      description: It needs an operator of the group of every step.
      responses:
        '202':
          description: Accepted.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/FlowGraph' }
  /flows/{id}/steps/{position}/failures:
    parameters:
      - { name: id, in: path, schema: { type: integer }, required: true }
      - { name: position, in: path, schema: { type: integer }, required: true }
    get:
      operationId: listStepFailures
      summary: List the items or shards of a fan-out that ended otherwise than in success
      parameters:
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
                    items: { $ref: '#/components/schemas/ItemFailure' }
                  next_cursor: { $ref: '#/components/schemas/Cursor' }
  /flows/{id}/steps/{position}/output:
    parameters:
      - { name: id, in: path, schema: { type: integer }, required: true }
      - { name: position, in: path, schema: { type: integer }, required: true }
    get:
      operationId: getStepOutput
      summary: Read a step's whole output
      description: That of a fan-out is its items' outputs in order, joined by line breaks.
      responses:
        '200':
          description: The output.
          content:
            text/plain:
              schema: { type: string }
components:
  schemas:
    Flow:
      type: object
      required:
        [
          id,
          job,
          job_name,
          group,
          state,
          step_count,
          scheduled_at,
          scheduled_date,
          backfill,
          queued,
          started_at,
          finished_at,
        ]
      additionalProperties: false
      properties:
        id: { type: integer, description: The id of the fire that started it. }
        job: { type: integer }
        job_name: { type: string }
        group: { type: string }
        state:
          type: string
          enum: [running, succeeded, failed, cancelled]
        step_count: { type: integer }
        scheduled_at: { $ref: '#/components/schemas/Time' }
        scheduled_date: { $ref: '#/components/schemas/Date', description: In its schedule's zone. }
        backfill:
          type: [integer, 'null']
        queued:
          type: boolean
          description: A rerun that waits for its turn under a concurrency. Its state is `running`.
        started_at: { $ref: '#/components/schemas/Time' }
        finished_at:
          oneOf:
            - { $ref: '#/components/schemas/Time' }
            - { type: 'null' }
    FlowGraph:
      type: object
      required:
        [
          id,
          job,
          job_name,
          group,
          state,
          step_count,
          scheduled_at,
          scheduled_date,
          backfill,
          queued,
          started_at,
          finished_at,
          steps,
        ]
      additionalProperties: false
      properties:
        id: { type: integer, description: The id of the fire that started it. }
        job: { type: integer }
        job_name: { type: string }
        group: { type: string }
        state:
          type: string
          enum: [running, succeeded, failed, cancelled]
        step_count: { type: integer }
        scheduled_at: { $ref: '#/components/schemas/Time' }
        scheduled_date: { $ref: '#/components/schemas/Date', description: In its schedule's zone. }
        backfill:
          type: [integer, 'null']
        queued:
          type: boolean
          description: A rerun that waits for its turn under a concurrency. Its state is `running`.
        started_at: { $ref: '#/components/schemas/Time' }
        finished_at:
          oneOf:
            - { $ref: '#/components/schemas/Time' }
            - { type: 'null' }
        params: { type: string, description: Those of the fire that started it. }
        steps:
          type: array
          items: { $ref: '#/components/schemas/FlowStep' }
    FlowStep:
      type: object
      description: Of a step in a group that the caller may not see, `job` and `fire` are null and
        the texts are empty.
      required:
        [
          position,
          job,
          job_name,
          group,
          state,
          fire,
          message,
          output,
          after,
          join,
          for_each,
          fan_out,
        ]
      additionalProperties: false
      properties:
        position: { type: integer, description: The root is at 0. }
        job:
          type: [integer, 'null']
        job_name: { type: string }
        group: { type: string }
        state: { $ref: '#/components/schemas/RunState' }
        fire:
          type: [integer, 'null']
        message: { type: string }
        output: { type: string }
        output_omitted:
          type: boolean
          description: The answer has the first 16 MiB of a flow's outputs. This step's is in its run.
        output_size:
          type: integer
          description: The bytes of a large output, for which `output` is empty.
        join: { $ref: '#/components/schemas/Join' }
        for_each:
          type: [integer, 'null']
          description: The position of the step that has its list.
        fan_out:
          oneOf:
            - { $ref: '#/components/schemas/FanOut' }
            - { type: 'null' }
        after:
          type: array
          items:
            type: object
            required: [from, 'on']
            additionalProperties: false
            properties:
              from: { type: integer, description: The upstream step's position. }
              'on': { $ref: '#/components/schemas/Condition' }
    FanOut:
      type: object
      description: The items or shards of a step. Those that had not started when it was cancelled count as cancelled.
      required: [total, unfinished, outcomes]
      additionalProperties: false
      properties:
        total:
          type: [integer, 'null']
          description: Null while the list is read.
        unfinished: { type: integer }
        outcomes: { $ref: '#/components/schemas/Outcomes' }
    ItemFailure:
      type: object
      required: [index, item, state, run, message]
      additionalProperties: false
      properties:
        index: { type: integer, description: 'Its place in the list, from 0.' }
        item:
          type: [string, 'null']
          description: Null for a shard.
        state: { $ref: '#/components/schemas/RunState' }
        run:
          type: [integer, 'null']
          description: Its last attempt, if it had one.
        message: { type: string }
