-- One row per user and chat message.
select
    user_key,
    message_id,
    role as sender,
    instant(created_at) as sent_at,
    case
        when sent_at is null
            then reject('amicus_messages', message_id, 'created_at is not a time')
        when sender not in ('user', 'assistant')
            then reject('amicus_messages', message_id, 'role is neither user nor assistant')
    end as bad_row
from raw_amicus_messages
