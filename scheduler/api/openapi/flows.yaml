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
components:
  schemas:
    Flow:
      type: object
      required: [id, job, job_name, group, state, step_count, scheduled_at, started_at, finished_at]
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
        started_at: { $ref: '#/components/schemas/Time' }
        finished_at:
          oneOf:
            - { $ref: '#/components/schemas/Time' }
            - { type: 'null' }
    FlowGraph:
      type: object
      required:
        [id, job, job_name, group, state, step_count, scheduled_at, started_at, finished_at, steps]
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
        started_at: { $ref: '#/components/schemas/Time' }
        finished_at:
          oneOf:
            - { $ref: '#/components/schemas/Time' }
            - { type: 'null' }
        steps:
          type: array
          items: { $ref: '#/components/schemas/FlowStep' }
    FlowStep:
      type: object
      description: Of a step in a group that the caller may not see, `job` and `fire` are null and
        the texts are empty.
      required: [position, job, job_name, group, state, fire, message, output, after]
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
        after:
          type: array
          items:
            type: object
            required: [from, 'on']
            additionalProperties: false
            properties:
              from: { type: integer, description: The upstream step's position. }
              'on': { $ref: '#/components/schemas/Condition' }
