tags:
  - {
      name: Assignments,
      description: 'Which executor each hashed job goes to, and what would move.',
    }
paths:
  /groups/{name}/assignments:
    parameters:
      - name: name
        in: path
        schema: { type: string }
        required: true
    get:
      operationId: listAssignments
      summary: Where each hashed job goes, by id
      parameters:
        - name: add
          in: query
          schema:
            type: array
            items: { type: string }
          description: What if this executor joined? It may be repeated.
        - name: weight
          in: query
          schema: { type: integer }
          description: The weight of those that join. 1 by default.
        - name: remove
          in: query
          schema:
            type: array
            items: { type: string }
          description: What if this executor left or drained? It may be repeated.
        - name: moving
          in: query
          schema: { type: boolean }
          description: Only the jobs that would move.
        - name: executor
          in: query
          schema: { type: string }
          description: Only the jobs that go there.
        - name: q
          in: query
          schema: { type: string }
          description: Part of the job's name, or its id.
        - { $ref: '#/components/parameters/limit' }
        - { $ref: '#/components/parameters/cursor' }
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema:
                type: object
                required: [items, next_cursor, total]
                additionalProperties: false
                properties:
                  items:
                    type: array
                    items: { $ref: '#/components/schemas/Assignment' }
                  next_cursor: { $ref: '#/components/schemas/Cursor' }
                  total: { type: integer, description: 'How many match, on all pages.' }
  /groups/{name}/ring:
    parameters:
      - name: name
        in: path
        schema: { type: string }
        required: true
    get:
      operationId: getRing
      summary: "The ring: each executor's share and jobs, and a picture"
      parameters:
        - name: add
          in: query
          schema:
            type: array
            items: { type: string }
          description: What if this executor joined? It may be repeated.
        - name: weight
          in: query
          schema: { type: integer }
          description: The weight of those that join. 1 by default.
        - name: remove
          in: query
          schema:
            type: array
            items: { type: string }
          description: What if this executor left or drained? It may be repeated.
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/RingSummary' }
  /groups/{name}/membership:
    parameters:
      - name: name
        in: path
        schema: { type: string }
        required: true
    get:
      operationId: listMembershipChanges
      summary: The latest joins and leaves, newest first
      description: The moves are worked out for the group's present jobs.
      parameters:
        - name: limit
          in: query
          schema: { type: integer, minimum: 1, maximum: 50, default: 10 }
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
                    items: { $ref: '#/components/schemas/MembershipChange' }
                  next_cursor: { $ref: '#/components/schemas/Cursor' }
  /groups/{name}/distribution:
    parameters:
      - name: name
        in: path
        schema: { type: string }
        required: true
    get:
      operationId: getDistribution
      summary: Where the group's latest runs went, by route
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema:
                type: object
                required: [runs, items]
                additionalProperties: false
                properties:
                  runs:
                    { type: integer, description: 'How many runs were looked at, at most 1,000.' }
                  items:
                    type: array
                    items:
                      type: object
                      required: [route, executor, runs]
                      additionalProperties: false
                      properties:
                        route: { $ref: '#/components/schemas/Route' }
                        executor: { type: string }
                        runs: { type: integer }
  /rings/preview:
    post:
      operationId: previewRing
      summary: The owners of keys on any ring
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [members, keys]
              additionalProperties: false
              properties:
                ring: { $ref: '#/components/schemas/Ring' }
                members:
                  type: array
                  items:
                    oneOf:
                      - { type: string }
                      - type: object
                        required: [name]
                        additionalProperties: false
                        properties:
                          name: { type: string }
                          weight: { type: integer }
                keys:
                  type: array
                  items:
                    type: [string, integer]
                  description: Up to 1,000,000.
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema:
                type: object
                required: [owners]
                additionalProperties: false
                properties:
                  owners:
                    type: array
                    items: { type: string }
                    description: In the order of `keys`.
components:
  schemas:
    Assignment:
      type: object
      required: [job, job_name, hash_key, executor, next_executor, current_executor]
      additionalProperties: false
      properties:
        job: { type: integer }
        job_name: { type: string }
        hash_key: { type: string }
        executor:
          type: [string, 'null']
          description: Where it goes, under the what-if if there is one. Null if no executor can run
            it.
        next_executor:
          type: [string, 'null']
          description: Where it goes if that one leaves.
        current_executor:
          type: [string, 'null']
          description: Where it goes without the what-if.
    RingSummary:
      type: object
      required: [ring, probes, jobs, other_jobs, unassigned, moved, members, picture]
      additionalProperties: false
      properties:
        ring: { $ref: '#/components/schemas/Ring' }
        probes: { type: integer, description: 'With more than one, a key goes to the point that lies
              closest after any of its probes, so arcs do not show shares.' }
        jobs: { type: integer, description: Hashed jobs. }
        other_jobs: { type: integer, description: Jobs with another route. }
        unassigned: { type: integer }
        moved: { type: integer, description: Jobs that the what-if moves. }
        members:
          type: array
          items:
            type: object
            required: [id, weight, change, share, jobs, current_share, current_jobs]
            additionalProperties: false
            properties:
              id: { type: string }
              weight: { type: integer }
              change:
                type: [string, 'null']
                enum: [added, removed, null]
                description: By the what-if.
              share:
                { type: number, description: 'The part of all keys that it owns, from 0 to 1.' }
              jobs: { type: integer }
              current_share: { type: number }
              current_jobs: { type: integer }
          description: By id.
        picture:
          type: object
          description: Positions run from 0 to 1 round the ring, and `member` is an index into `members`.
          required: [point_count, points, jobs]
          additionalProperties: false
          properties:
            point_count: { type: integer, description: How many points the ring has. }
            points:
              type: array
              items:
                type: object
                required: [position, member]
                additionalProperties: false
                properties:
                  position: { type: number }
                  member: { type: integer }
              description: In order. An even sample of 2,048 if there are more.
            jobs:
              type: array
              items:
                type: object
                required: [job, job_name, position, member, moved]
                additionalProperties: false
                properties:
                  job: { type: integer }
                  job_name: { type: string }
                  position: { type: number, description: 'Its hash, or its winning probe.' }
                  member: { type: integer }
                  moved: { type: boolean }
              description: At most 500.
    MembershipChange:
      type: object
      required: [at, executor, joined, cause, cause_code, cause_arguments, moved, jobs]
      additionalProperties: false
      properties:
        at: { $ref: '#/components/schemas/Time' }
        executor: { type: string }
        joined: { type: boolean }
        cause: { type: string }
        cause_code: { $ref: '#/components/schemas/MessageCode' }
        cause_arguments: { $ref: '#/components/schemas/TextMap' }
        moved: { type: integer }
        jobs:
          type: array
          items:
            type: object
            required: [job, job_name, from, to]
            additionalProperties: false
            properties:
              job: { type: integer }
              job_name: { type: string }
              from:
                type: [string, 'null']
              to:
                type: [string, 'null']
          description: The first 100 that moved.
