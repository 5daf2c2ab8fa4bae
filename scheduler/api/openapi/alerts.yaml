tags:
  - { name: Alerts, description: 'Channels, and the alerts sent to them. See docs/alerts.md.' }
paths:
  /channels:
    get:
      operationId: listChannels
      summary: List channels, by name
      description: Only administrators of all groups see more than `name`, `kind` and `description`.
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
                    items: { $ref: '#/components/schemas/Channel' }
                  next_cursor: { $ref: '#/components/schemas/Cursor' }
    post:
      operationId: createChannel
      summary: Create a channel
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/Channel' }
      responses:
        '201':
          description: Created.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Channel' }
  /channels/{name}:
    parameters:
      - { name: name, in: path, schema: { type: string }, required: true }
    get:
      operationId: getChannel
      summary: Read a channel
      description: Only administrators of all groups see more than `name`, `kind` and `description`.
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Channel' }
    put:
      operationId: replaceChannel
      summary: Replace a channel
      description: Secrets that are left out keep their stored values.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/Channel' }
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Channel' }
    delete:
      operationId: deleteChannel
      summary: Delete a channel
      description: Refused while other channels borrow its SMTP server.
      responses:
        '204': { description: Done. }
  /channels/{name}/test:
    parameters:
      - { name: name, in: path, schema: { type: string }, required: true }
    post:
      operationId: testChannel
      summary: Send a test message, and wait up to 25 s for the service's answer
      responses:
        '200':
          description: How it went.
          content:
            application/json:
              schema:
                type: object
                required: [delivered, error]
                additionalProperties: false
                properties:
                  delivered: { type: boolean }
                  error:
                    type: [string, 'null']
                    description: A delivered email has one if some recipient was refused.
  /alerts:
    get:
      operationId: listAlerts
      summary: List alerts, newest first, once for each channel
      parameters:
        - { $ref: '#/components/parameters/group' }
        - { name: job, in: query, schema: { type: integer }, description: The job's id. }
        - { name: channel, in: query, schema: { type: string } }
        - { name: state, in: query, schema: { $ref: '#/components/schemas/DeliveryState' } }
        - { name: event, in: query, schema: { $ref: '#/components/schemas/AlertEvent' } }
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
                    items: { $ref: '#/components/schemas/Alert' }
                  next_cursor: { $ref: '#/components/schemas/Cursor' }
  /alerts/{id}/resend:
    parameters:
      - { name: id, in: path, schema: { type: integer }, required: true }
    post:
      operationId: resendAlert
      summary: Send a failed alert to its channel again
      description: It keeps its id, and is tried for another day. An alert that has not failed gets
        409, and one whose channel does not exist gets 404.
      responses:
        '200':
          description: It is pending again.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Alert' }
components:
  schemas:
    Channel:
      type: object
      required: [name, kind]
      additionalProperties: false
      properties:
        name: { type: string, description: 'Letters, digits and `._-@+`.' }
        kind:
          type: string
          enum: [email, webhook, slack, dingtalk, feishu, wecom]
        description: { type: string }
        to:
          type: array
          items: { type: string }
          description: For email, 1 to 100 addresses.
        smtp: { $ref: '#/components/schemas/Smtp' }
        via:
          type: string
          description: The email channel whose server this one borrows. Without `smtp`, the default
            is the channel named `smtp`.
        url: { type: string, writeOnly: true, description: For every kind but email. }
        secret:
          type: string
          writeOnly: true
          description: Signs calls to a webhook, DingTalk or Feishu. An empty one ends signing.
        has_secret: { type: boolean, readOnly: true }
        ca: { type: string, description: PEM certificates to trust instead of the system's. }
        created_at: { $ref: '#/components/schemas/Time' }
        updated_at: { $ref: '#/components/schemas/Time' }
    Smtp:
      type: object
      required: [host, from]
      additionalProperties: false
      properties:
        host: { type: string }
        port: { type: integer, description: '587, 465 or 25 by default, according to `security`.' }
        security:
          type: string
          enum: [starttls, tls, none]
          description: '`starttls` by default, and `tls` on port 465.'
        from: { type: string }
        username: { type: string }
        password:
          type: string
          writeOnly: true
          description: Needed again when `host`, `port` or `security` change.
        has_password: { type: boolean, readOnly: true }
        ca: { type: string, description: PEM certificates to trust instead of the system's. }
    DeliveryState:
      type: string
      enum: [pending, delivered, failed]
    AlertEvent:
      type: string
      enum:
        [
          failed,
          timed_out,
          lost,
          recovered,
          running_too_long,
          skipped,
          no_success,
          executor_offline,
          no_executors,
          backlog_too_old,
          broken,
          late,
          calendar_ending,
        ]
    Alert:
      type: object
      required:
        [
          id,
          event,
          at,
          group,
          job,
          job_name,
          run,
          executor,
          cause,
          repeats,
          channel,
          state,
          attempts,
          error,
          next_attempt_at,
          delivered_at,
        ]
      additionalProperties: false
      properties:
        id: { type: integer }
        event: { $ref: '#/components/schemas/AlertEvent' }
        at: { $ref: '#/components/schemas/Time' }
        group: { type: string }
        job: { type: [integer, 'null'] }
        job_name: { type: string }
        run: { type: [integer, 'null'] }
        scheduled_at:
          type: [string, 'null']
          format: date-time
          description: The due time of the fire that it is about.
        scheduled_date:
          type: [string, 'null']
          description: That due time's date in the schedule's zone, such as `2027-03-01`.
        executor: { type: string }
        cause: { type: string }
        repeats:
          { type: integer, description: How many events were held back since the last alert. }
        channel: { type: string }
        state: { $ref: '#/components/schemas/DeliveryState' }
        attempts: { type: integer }
        error: { type: [string, 'null'], description: Why the last try failed. }
        next_attempt_at: { type: [string, 'null'], format: date-time }
        delivered_at: { type: [string, 'null'], format: date-time }
