tags:
  - { name: Executor protocol, description: The calls that executors make with their group's token.
        docs/executor-protocol.md describes the messages. }
paths:
  /executor/heartbeat:
    post:
      operationId: heartbeat
      summary: Join or stay in routing, and wait for orders
      description: Held open for up to 2 s. The answer has the runs to start and to stop. One with large inputs is streamed.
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
                properties:
                  installation: { type: string }
                  epoch: { type: integer }
                  starts:
                    type: array
                    items: { $ref: '#/components/schemas/Start' }
      x-role: executor
  /executor/report:
    post:
      operationId: report
      summary: Deliver results, outputs, logs and progress
      description: Answered once it is committed.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [group, id]
              properties:
                group: { type: string }
                id: { type: string }
                outputs:
                  type: array
                  items: { $ref: '#/components/schemas/OutputPiece' }
                results:
                  type: array
                  items: { $ref: '#/components/schemas/Result' }
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema: { type: object }
      x-role: executor
components:
  schemas:
    Start:
      type: object
      description: The order to start a run. docs/executor-protocol.md has its other members.
      required: [sequence, run, task]
      properties:
        sequence: { type: integer }
        run: { type: integer }
        task: { type: object }
        scheduled_date:
          $ref: '#/components/schemas/Date'
          description: The due time's date in the schedule's zone. If absent, its date in UTC.
        flow: { type: integer, description: Absent outside a flow. }
        flow_params: { type: string, description: The `params` of the fire that started the flow. }
        item:
          type: string
          description: Its item of a `for_each`. Only executors with the ability `for_each` get one.
        inputs:
          $ref: '#/components/schemas/TextMap'
          description: The outputs of upstream jobs, up to 64 MiB each and 128 MiB in all.
        max_output:
          { type: integer, description: 'How many bytes its output may have. 4,096 if absent.' }
    OutputPiece:
      type: object
      description:
        Part of an output of over 4,096 bytes, in whole characters. Pieces come in order, no later than
        the result, and may repeat.
      required: [run, text]
      properties:
        run: { type: integer }
        offset: { type: integer, description: In bytes. }
        text: { type: string }
    Result:
      type: object
      description: How a run ended. docs/executor-protocol.md has its other members.
      required: [run, outcome]
      properties:
        run: { type: integer }
        outcome: { type: string }
        output: { type: string }
        output_size:
          type: integer
          description: In place of `output`, the bytes that its pieces must add up to.
