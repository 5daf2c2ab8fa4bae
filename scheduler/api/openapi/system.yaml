tags:
  - { name: System, description: The installation as a whole. }
paths:
  /overview:
    get:
      operationId: getOverview
      summary: What needs attention
      parameters:
        - { $ref: '#/components/parameters/group' }
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Overview' }
  /series:
    get:
      operationId: getSeries
      summary: Runs by outcome, and lateness, over time
      parameters:
        - { $ref: '#/components/parameters/group' }
        - name: from
          in: query
          schema: { $ref: '#/components/schemas/Time' }
          description: A day before `to` by default.
        - name: to
          in: query
          schema: { $ref: '#/components/schemas/Time' }
          description: Now by default.
        - name: step
          in: query
          schema: { $ref: '#/components/schemas/Duration' }
          description: Whole minutes. By default it gives about 100 points, and there may be 2,000.
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema:
                type: object
                required: [step, points]
                additionalProperties: false
                properties:
                  step: { $ref: '#/components/schemas/Duration' }
                  points:
                    type: array
                    items:
                      type: object
                      required: [at, outcomes, started, lateness_mean_ms, lateness_max_ms]
                      additionalProperties: false
                      properties:
                        at: { $ref: '#/components/schemas/Time' }
                        outcomes: { $ref: '#/components/schemas/Outcomes' }
                        started: { type: integer, description: Scheduled fires that were handed to
                              an executor. }
                        lateness_mean_ms:
                          type: [number, 'null']
                        lateness_max_ms:
                          type: [integer, 'null']
                    description: One for each step, oldest first.
  /cluster:
    get:
      operationId: getCluster
      summary: Who leads
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema:
                type: object
                required: [version, installation, database, leader, storage_failure, now]
                additionalProperties: false
                properties:
                  version: { type: string }
                  installation: { type: string }
                  database:
                    type: string
                    enum: [sqlite, postgresql]
                  leader:
                    type: object
                    required: [url, epoch]
                    additionalProperties: false
                    properties:
                      url: { type: string }
                      epoch: { type: integer }
                  storage_failure:
                    type: [string, 'null']
                    description: Why commits fail, or why new work has no room.
                  now: { $ref: '#/components/schemas/Time' }
  /cluster/raise-run-ids:
    post:
      operationId: raiseRunIds
      summary: Make every later run id higher than a floor
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [floor]
              additionalProperties: false
              properties:
                floor: { type: integer }
      responses:
        '204': { description: Done. }
  /openapi.json:
    get:
      operationId: getOpenApi
      summary: This description
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema: { type: object }
      security: []
components:
  schemas:
    Overview:
      type: object
      required:
        [
          jobs,
          pending,
          running,
          executors,
          last_day,
          groups_without_executors,
          groups_in_maintenance,
          calendars_running_out,
          storage_failure,
        ]
      additionalProperties: false
      properties:
        jobs: { $ref: '#/components/schemas/JobCounts' }
        pending:
          {
            type: integer,
            description: 'Runs that wait to start, backlogs and delayed fires included.',
          }
        running: { type: integer }
        executors: { $ref: '#/components/schemas/ExecutorCounts' }
        last_day: { $ref: '#/components/schemas/Outcomes' }
        groups_without_executors:
          type: array
          items: { type: string }
          description: Groups that have jobs and no executor online.
        groups_in_maintenance:
          type: array
          items: { type: string }
        calendars_running_out:
          type: array
          items: { type: string }
          description: Calendars that jobs use, and whose dates end within 30 days or have ended.
        storage_failure:
          type: [string, 'null']
