tags:
  - { name: Executor protocol, description: The calls that executors make with their group's token.
        docs/executor-protocol.md describes the messages. }
paths:
  /executor/heartbeat:
    post:
      operationId: heartbeat
      summary: Join or stay in routing, and wait for orders
      description: Held open for up to 2 s. The answer has the runs to start and to stop.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [group, id, incarnation]
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema:
                type: object
                required: [installation, epoch]
      x-role: executor
  /executor/report:
    post:
      operationId: report
      summary: Deliver results, logs and progress
      description: Answered once it is committed.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [group, id]
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema: { type: object }
      x-role: executor
components:
  schemas: {}
